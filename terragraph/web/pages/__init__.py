"""One module for each part of the page. Each lists its routes in `ROUTES`."""
