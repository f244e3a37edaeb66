- id: mpsgen-check
  name: generated kernels are up to date
  entry: mpsgen generate --check
  language: python
  pass_filenames: false
  files: \.(ya?ml|mm)$
