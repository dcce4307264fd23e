"""The web page and the team server's HTTP interface. They need the extra `[server]`."""

from terragraph.model.errors import missing_extra

try:
    from terragraph.server.service import appoint_admin
    from terragraph.web.listener import serve_page, serve_team
except ModuleNotFoundError as error:
    raise missing_extra("Serving", "server", error) from None

__all__ = ["appoint_admin", "serve_page", "serve_team"]
