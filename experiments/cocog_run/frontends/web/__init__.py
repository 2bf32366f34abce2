"""The browser: one client, served by `server` or exported by `hosted` for a static host."""
