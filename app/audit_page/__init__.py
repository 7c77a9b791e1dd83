"""The report of an audit, as one offline page."""
