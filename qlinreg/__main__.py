from qlinreg.cli import main

main()
