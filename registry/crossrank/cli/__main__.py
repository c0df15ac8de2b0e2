from crossrank.cli.app import main

main()
