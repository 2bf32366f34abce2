"""Files: pictures, pages, the product's own tables, and users' tables."""
