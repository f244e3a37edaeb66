from mpsgen.cli import main

main(prog_name="mpsgen")
