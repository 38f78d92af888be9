// Lets the keyboard reach equations and outputs that scroll sideways in their own box.
(() => {
  "use strict";
  function mark() {
    for (const box of document.querySelectorAll("article :is(div.math, mjx-container, .output, pre)")) {
      if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
    }
  }
  window.addEventListener("resize", mark);
  document.addEventListener("toggle", mark, true);
  window.addEventListener("load", () => Promise.resolve(window.MathJax?.startup?.promise).then(mark));
})();
