// Runs every .dh-explorer on the page. It knows sliders and frames, and no mathematics.
(() => {
  "use strict";

  const FRAMES = new URL("../_frames/", document.currentScript.src);
  const INK = "#222222"; // figures use it for whatever should follow the page's text colour
  const PATIENCE_MS = 15000;
  const AT_ONCE = { mode: "immediate", transition: { duration: 0 }, frame: { duration: 0, redraw: false } };
  const requests = new Map();
  const arrived = new Map();

  window.deephierFrame = (name, frame) => arrived.set(name, JSON.stringify(frame));

  // Frames are scripts and not JSON, because fetch() does not work from file://.
  function load(name) {
    if (!requests.has(name)) {
      const script = document.createElement("script");
      const request = new Promise((resolve, reject) => {
        script.onload = () => (arrived.has(name) ? resolve(arrived.get(name)) : reject());
        script.onerror = reject;
        setTimeout(reject, PATIENCE_MS);
      });
      request.catch(() => requests.delete(name)).finally(() => script.remove());
      requests.set(name, request);
      script.src = new URL(`${name}.js`, FRAMES);
      document.head.append(script);
    }
    return requests.get(name);
  }

  // The grid position for a value from the URL: the nearest, if it is within the slider's range.
  function positionOf(text, values) {
    if (text === null || text.trim() === "") return null;
    if (values.includes(text)) return values.indexOf(text);
    const wanted = Number(text);
    const numbers = values.map(Number);
    if (!(wanted >= Math.min(...numbers) && wanted <= Math.max(...numbers))) return null;
    const gaps = numbers.map((number) => Math.abs(number - wanted));
    return gaps.indexOf(Math.min(...gaps));
  }

  // All of a figure except its points and summary. An empty trace counts, since it leaves the legend.
  function settingOf(data, { meta, ...layout }) {
    const traces = data.map(({ x, y, text, customdata, ...style }) => [
      style,
      [x, y, text, customdata].map((values) => values?.length > 0),
    ]);
    return JSON.stringify([traces, layout]);
  }

  class Explorer {
    constructor(root, name) {
      this.root = root;
      this.plot = root.querySelector(".dh-plot");
      this.playButton = root.querySelector(".dh-play");
      this.sliders = [...root.querySelectorAll("input[type=range]")].map((input) => ({
        input,
        key: `${name}.${input.name}`,
        values: JSON.parse(input.dataset.values),
      }));
      this.turn = 0;

      const query = new URLSearchParams(location.search);
      for (const { input, key, values } of this.sliders) {
        input.value = positionOf(query.get(key), values) ?? input.defaultValue;
        input.addEventListener("input", () => this.moved());
      }
      root.querySelector(".dh-reset").addEventListener("click", () => {
        for (const { input } of this.sliders) input.value = input.defaultValue;
        this.moved({ forget: true });
      });
      this.playButton?.addEventListener("click", () => (this.playing ? this.pause() : this.play()));
      this.draw();
    }

    moved({ forget = false } = {}) {
      this.pause();
      this.draw();
      this.writeAddress(forget);
    }

    writeAddress(forget) {
      const address = new URL(location.href);
      for (const { input, key, values } of this.sliders) {
        if (forget) address.searchParams.delete(key);
        else address.searchParams.set(key, values[input.value]);
      }
      clearTimeout(this.addressRetry);
      try {
        history.replaceState(history.state, "", address);
      } catch {
        // Browsers ration this call during a long drag; some throw, and others ignore it.
      }
      if (location.href !== address.href) {
        this.addressRetry = setTimeout(() => this.writeAddress(forget), 1000);
      }
    }

    frameName(positions) {
      return `${this.root.dataset.frames}/${["frame", ...positions].join("-")}`;
    }

    async draw() {
      const turn = ++this.turn;
      const positions = this.sliders.map(({ input, values }) => {
        input.setAttribute("aria-valuetext", values[input.value]);
        input.nextElementSibling.textContent = values[input.value];
        return Number(input.value);
      });
      this.root.dataset.state = "loading";
      try {
        const text = await load(this.frameName(positions));
        await this.painting;
        if (turn !== this.turn) return;
        const frame = JSON.parse(text.replaceAll(INK, getComputedStyle(this.root).color));
        const painting = this.paint(frame.data, this.themed(frame.layout));
        this.painting = painting.catch(() => {});
        await painting;
        if (turn !== this.turn) return;
        this.report("ready", frame.summary, "");
        this.prefetch(positions);
      } catch {
        if (turn !== this.turn) return;
        this.pause();
        this.report("failed", "", "This frame could not be loaded. Move a slider to try again.");
      }
    }

    // Most of a full redraw goes on axes and legends, so it is skipped if only the points moved.
    async paint(data, layout) {
      const [before, after] = [this.setting, settingOf(data, layout)];
      this.setting = null;
      const axesFollowData = Object.values(this.plot.layout ?? {}).some((part) => part?.autorange);
      if (after === before && !axesFollowData && data.every((trace) => trace.type === "scatter")) {
        await Plotly.animate(this.plot, { data }, AT_ONCE);
      } else {
        await Plotly.react(this.plot, data, layout, { displayModeBar: false, responsive: true });
      }
      this.setting = after;
    }

    themed(layout) {
      const { color, fontFamily } = getComputedStyle(this.root);
      const clear = "rgba(0,0,0,0)";
      const font = { ...layout.font, color, family: fontFamily };
      return { ...layout, font, paper_bgcolor: clear, plot_bgcolor: clear };
    }

    report(state, summary, error) {
      this.root.dataset.state = state;
      this.root.querySelector(".dh-summary").textContent = summary;
      this.root.querySelector(".dh-error").textContent = error;
      this.plot.setAttribute("aria-label", summary || error);
    }

    prefetch(positions) {
      this.sliders.forEach(({ values }, index) => {
        for (const next of [positions[index] - 1, positions[index] + 1]) {
          if (next in values) load(this.frameName(positions.map((p, i) => (i === index ? next : p))));
        }
      });
    }

    async play() {
      const { input } = this.sliders.find((slider) => slider.input.name === "depth");
      const run = (this.playing = Symbol());
      this.playButton.textContent = "Pause";
      let position = input.value === input.max ? 0 : Number(input.value) + 1;
      while (this.playing === run) {
        input.value = position++;
        this.writeAddress(false);
        await this.draw();
        if (input.value === input.max && this.playing === run) this.pause();
        await new Promise((resume) => setTimeout(resume, Number(this.root.dataset.interval)));
      }
    }

    pause() {
      this.playing = null;
      if (this.playButton) this.playButton.textContent = "Play depth";
    }
  }

  document.addEventListener("DOMContentLoaded", () => {
    const uses = new Map();
    const explorers = [...document.querySelectorAll(".dh-explorer")].map((root) => {
      // Two explorers of one view need different keys in the URL.
      const { name } = root.dataset;
      uses.set(name, (uses.get(name) ?? 0) + 1);
      return new Explorer(root, uses.get(name) > 1 ? `${name}-${uses.get(name)}` : name);
    });
    let theme = document.documentElement.dataset.theme;
    new MutationObserver(() => {
      if (theme === document.documentElement.dataset.theme) return;
      theme = document.documentElement.dataset.theme;
      for (const explorer of explorers) explorer.draw();
    }).observe(document.documentElement, { attributeFilter: ["data-theme"] });
  });
})();
