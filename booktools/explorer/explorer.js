// Looks curves up and draws them. All numbers come from attnlib; nothing is solved here.
(() => {
  const element = (name) => document.getElementById(`explorer-${name}`);
  const data = JSON.parse(element("data").textContent);
  const [LEFT, TOP, WIDTH, HEIGHT] = [54, 10, 270, 224];

  function scale(label, ticks, transform = (value) => value) {
    const [low, high] = [transform(ticks[0]), transform(ticks.at(-1))];
    return { label, ticks, at: (value) => (transform(value) - low) / (high - low) };
  }

  function tickText(value) {
    return value >= 1000 ? value.toExponential().replace("+", "") : +value.toPrecision(3);
  }

  function draw(field, x, y, curves) {
    const grid = [
      ...x.ticks.map((tick) => {
        const at = LEFT + WIDTH * x.at(tick);
        return `<line x1="${at}" x2="${at}" y1="${TOP}" y2="${TOP + HEIGHT}"/>
          <text x="${at}" y="${TOP + HEIGHT + 17}" text-anchor="middle">${tickText(tick)}</text>`;
      }),
      ...y.ticks.map((tick) => {
        const at = TOP + HEIGHT * (1 - y.at(tick));
        return `<line x1="${LEFT}" x2="${LEFT + WIDTH}" y1="${at}" y2="${at}"/>
          <text x="${LEFT - 6}" y="${at + 4}" text-anchor="end">${tickText(tick)}</text>`;
      }),
    ];
    const lines = curves.map((curve) => {
      const points = curve[field].map((value, k) => [
        WIDTH * x.at(curve.x[k]),
        HEIGHT * (1 - y.at(value)),
      ]);
      return `<polyline class="${curve.name}" points="${points.join(" ")}"/>`;
    });
    // The inner svg clips whatever leaves the axes.
    element(field).innerHTML = `${grid.join("")}
      <svg x="${LEFT}" y="${TOP}" width="${WIDTH}" height="${HEIGHT}" style="overflow: hidden">
        ${lines.join("")}</svg>
      <text x="${LEFT + WIDTH / 2}" y="274" text-anchor="middle">${x.label}</text>
      <text transform="translate(13 ${TOP + HEIGHT / 2}) rotate(-90)" text-anchor="middle">
        ${y.label}</text>`;
  }

  function update() {
    const [f, c, snr, theta] = ["f", "c", "snr", "theta"].map((name) => +element(name).value);
    for (const name of ["c", "snr", "theta"]) {
      const value = data.controls[name][element(name).value];
      element(`${name}-value`).textContent = value;
      element(name).setAttribute("aria-valuetext", value);
    }
    const byRidge = element("axis").value === "gamma";
    const curve = (name, model, pick) => ({
      name,
      x: byRidge ? data.gamma : model.dof[c],
      train: pick(model.train[c][snr]),
      test: pick(model.test[c][snr]),
    });
    const regression = curve("regression", data.regression, (values) => values);
    const attention = curve("attention", data.attention[f], (values) => values[theta]);

    const most = Math.min(1, data.controls.c[c]);
    const x = byRidge
      ? scale("ridge γ", [0.001, 0.1, 10, 1e3, 1e5], Math.log)
      : scale("degrees of freedom per token", [0, 1, 2, 3, 4, 5].map((k) => (k * most) / 5));
    draw("train", x, scale("training error", [0, 0.25, 0.5, 0.75, 1]), [regression, attention]);
    draw("test", x, scale("test error", [0.2, 0.5, 1, 2, 5], Math.log), [regression, attention]);

    const atOne = ({ train }) => train[data.gamma.indexOf(1)].toFixed(3);
    const best = ({ test }) => Math.min(...test).toFixed(3);
    element("summary").textContent =
      `Training error at γ = 1: attention ${atOne(attention)}, regression ${atOne(regression)}. ` +
      `Lowest test error: attention ${best(attention)}, regression ${best(regression)}.`;
  }

  document.getElementById("explorer").addEventListener("input", update);
  window.addEventListener("pageshow", update); // going back restores the controls' positions
  update();
})();
