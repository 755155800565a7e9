// Puts a play button and a time slider in place of a replay's still picture. It needs no kernel.
// A custom element finds its own data, however many there are and whenever they join the page.
if (!customElements.get("intercept-replay")) {
  customElements.define("intercept-replay", class extends HTMLElement {
    connectedCallback() {
      if (this.shadowRoot) return;
      const { stage, size, times, moment, milliseconds, tracks } = JSON.parse(this.dataset.replay);
      const last = times.length - 1;
      const root = this.attachShadow({ mode: "open" });
      root.innerHTML = `
        <style>
          :host { display: block; max-width: ${size[0]}px; break-inside: avoid; }
          svg { display: block; width: 100%; fill: none; stroke-linecap: round; stroke-linejoin: round; }
          div { display: flex; gap: 1em; align-items: center; margin: 0.3em 0 1em; }
          button { width: 5em; font: inherit; }
          input { flex: 1; min-width: 0; }
          output { font-variant-numeric: tabular-nums; }
          @media print { button, input { display: none; } }
        </style>
        <svg viewBox="0 0 ${size.join(" ")}" role="img" aria-label="The episode at the chosen time">
          <image href="${stage}" width="${size[0]}" height="${size[1]}"/>
          ${tracks.map((t) => `<polyline stroke="${t.colour}" stroke-width="${t.width}"/>`).join("")}
        </svg>
        <div>
          <button>Play</button>
          <input type="range" max="${last}" value="${moment}" aria-label="Time">
          <output></output>
        </div>`;
      const [button, slider, clock, ...lines] = [
        ...root.querySelectorAll("button, input, output"),
        ...root.querySelectorAll("polyline"),
      ];
      let timer = null;
      let begun = false; // it opens at the deciding moment, but first plays from the start

      const show = (step) => {
        slider.value = step;
        clock.value = `${times[step].toFixed(2)} s`;
        tracks.forEach(({ points }, index) => {
          const flat = points[step]; // a dot is a line from a point to itself
          lines[index].setAttribute("points", flat.length > 2 ? flat : [flat, flat]);
        });
      };
      const pause = () => {
        timer = clearInterval(timer);
        button.textContent = "Play";
      };
      const play = () => {
        if (!begun || slider.valueAsNumber === last) show(0);
        begun = true;
        button.textContent = "Pause";
        const advance = () => (slider.valueAsNumber < last ? show(slider.valueAsNumber + 1) : pause());
        timer = setInterval(advance, milliseconds);
      };
      button.onclick = () => (timer ? pause() : play());
      slider.oninput = () => {
        begun = true;
        pause();
        show(slider.valueAsNumber);
      };
      slider.onkeydown = (event) => {
        if (event.key.startsWith("Arrow")) event.stopPropagation(); // or JupyterLab takes the key
      };
      show(moment);
    }
  });
}
