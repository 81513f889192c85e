from ponens.cli import main

main(prog_name="ponens")
