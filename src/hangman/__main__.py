from hangman.apps.app import main

main()
