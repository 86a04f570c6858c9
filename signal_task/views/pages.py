"""Self-contained HTML pages. Every value is escaped unless a template says otherwise."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_page(template: str, **values: object) -> str:
    pages = Environment(
        loader=PackageLoader("signal_task.views"), autoescape=True, undefined=StrictUndefined
    )
    # Sorted as in the server's replies, so that the page can see when nothing has changed.
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": True}
    return pages.get_template(template).render(values)
