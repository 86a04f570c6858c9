"""Self-contained HTML pages. Every value is escaped unless a template says otherwise."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_page(template: str, **values: object) -> str:
    pages = Environment(
        loader=PackageLoader("signal_task.views"), autoescape=True, undefined=StrictUndefined
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return pages.get_template(template).render(values)
