repos:
  - repo: local
    hooks:
      - id: mpsgen-check
        name: generated kernels are up to date
        entry: .venv/bin/mpsgen generate --check
        language: system
        pass_filenames: false
        files: ^(op_defs|generated|codegen)/
