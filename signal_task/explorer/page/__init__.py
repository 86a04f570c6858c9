"""The page's HTML, CSS and JavaScript modules. `main.js` starts it."""
