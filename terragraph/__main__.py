from terragraph.cli.main import run

run()
