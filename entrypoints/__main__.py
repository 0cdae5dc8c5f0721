from ama.main import main

main()
