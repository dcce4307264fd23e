"""The memory record, its events, the fold from events to records, and the errors. No I/O."""
