"""Draws ratios as an SVG bar chart."""

from html import escape

LEFT, WIDTH, ROW_HEIGHT, TOP = 190, 420, 22, 34


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    scale, height = WIDTH / max(1, *ratios.values()), TOP + ROW_HEIGHT * len(ratios) + 24
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>',
    ]
    for index, (name, ratio) in enumerate(ratios.items()):
        y = TOP + ROW_HEIGHT * index
        lines += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{ratio * scale:.0f}" height="17" fill="#c0392b"/>',
            f'<text x="{LEFT + ratio * scale + 6:.0f}" y="{y + 13}">{ratio:.1f}x</text>',
        ]
    peer = f"{LEFT + scale:.0f}"
    lines += [
        f'<path d="M{peer} {TOP - 4}V{height - 22}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{peer}" y="{height - 8}" text-anchor="middle">the better peer</text>',
    ]
    return "\n".join([*lines, "</svg>\n"])
