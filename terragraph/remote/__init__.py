"""Talk to a team server. Nothing else in terragraph opens a connection to one."""
