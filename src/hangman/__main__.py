from hangman.cli.app import main

main()
