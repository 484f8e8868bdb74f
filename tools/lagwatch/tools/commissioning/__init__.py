"""From a server's address to a gateway that is fit to run: browse, record, init and check."""
