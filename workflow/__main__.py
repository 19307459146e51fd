from outcouple.workflow.cli import main

main()
