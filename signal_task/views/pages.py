"""Self-contained HTML pages. Every value is escaped unless a template says otherwise."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render_page(template: str, *folders: Path, **values: object) -> str:
    """The template is one of ours in `templates/`, or else in one of those folders."""
    loader = FileSystemLoader([Path(__file__).with_name("templates"), *folders])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    # Sorted as in the server's replies, so that the page can see when nothing has changed.
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": True}
    return pages.get_template(template).render(values)
