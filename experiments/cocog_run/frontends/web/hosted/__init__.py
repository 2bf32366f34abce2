"""Browser sessions on a host that runs no Python: JATOS, or any web space with DataPipe."""
