"""The live page. Its HTML, styles and scripts are in static/."""
