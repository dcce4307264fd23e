from terragraph.cli.entry import run

run()
