// Plays one goal from above. The slider counts pushes, and lengths are metres in the table frame.
const SECONDS_A_PUSH = 1.2, REST_PUSHES = 1.2, GRID = 0.05;
const byId = (id) => document.getElementById(id);
const films = JSON.parse(byId("films").textContent);
const [stage, slider] = [byId("stage"), byId("time")];
let film, scene, moving, playing, time = 0, previous = 0;

function shape(parent, name, kind, attributes) {
  const element = parent.appendChild(document.createElementNS(stage.namespaceURI, name));
  for (const [key, value] of Object.entries({ class: kind, ...attributes })) element.setAttribute(key, value);
  return element;
}

const line = (parent, kind, points) => shape(parent, "polyline", kind, { points: points.join(" ") });
const between = (from, to, share) => from.map((value, i) => value + (to[i] - value) * share);
const reach = () => Math.max(...scene.outline.map(([x, y]) => Math.hypot(x, y)));

function body(parent, kind, [x, y, yaw]) {
  const transform = `translate(${x} ${y}) rotate(${(yaw * 180) / Math.PI})`;
  shape(parent, "path", kind, { transform, d: `M ${scene.outline.join(" ")} Z M 0 0 H ${reach() / 2}` });
}

function arrow(kind, [x0, y0, x1, y1]) {
  const heading = Math.atan2(y1 - y0, x1 - x0);
  const barb = (side) => [x1 - 0.008 * Math.cos(heading + side), y1 - 0.008 * Math.sin(heading + side)];
  line(moving, kind, [[x0, y0], [x1, y1], barb(0.45), [x1, y1], barb(-0.45)]);
}

function frame() {
  const [width, height] = scene.table;
  const poses = [film.start, film.target, ...film.path, ...film.steps.map((step) => step.after)];
  const points = film.start ? poses : [[-width / 2, -height / 2], [width / 2, height / 2], film.target];
  const margin = reach() + 4 * scene.radius;
  const [[left, right], [bottom, top]] = [0, 1].map((axis) => {
    const values = points.filter(Boolean).map((point) => point[axis]);
    return [Math.min(...values) - margin, Math.max(...values) + margin];
  });
  stage.setAttribute("viewBox", [left, -top, right - left, top - bottom].join(" "));
}

function choose(index) {
  film = films.goals[index];
  scene = films.scenes[film.scene];
  stage.replaceChildren();
  frame();
  const world = shape(stage, "g", "", { transform: "scale(1 -1)" });
  const [width, height] = scene.table, x = width / 2, y = height / 2;
  shape(world, "rect", "table", { x: -x, y: -y, width, height, rx: scene.table_radius });
  const chord = (at, half) => (scene.table_radius ? Math.sqrt(Math.max(half ** 2 - at ** 2, 0)) : half);
  for (let at = -Math.floor(x / GRID) * GRID; at < x; at += GRID) {
    line(world, "grid", [[at, -chord(at, y)], [at, chord(at, y)]]);
  }
  for (let at = -Math.floor(y / GRID) * GRID; at < y; at += GRID) {
    line(world, "grid", [[-chord(at, x), at], [chord(at, x), at]]);
  }
  for (const points of scene.obstacles) shape(world, "polygon", "obstacle", { points: points.join(" ") });
  moving = shape(world, "g", "", {});
  line(world, "path", film.path);
  if (film.target) body(world, "goal", film.target);
  byId("title").textContent = film.title;
  for (const button of document.querySelectorAll("[data-goal]")) {
    button.classList.toggle("chosen", Number(button.dataset.goal) === index);
  }
  slider.max = film.steps.length;
  time = 0;
  draw();
}

function draw() {
  moving.replaceChildren();
  const count = film.steps.length, index = Math.min(Math.floor(time), count - 1), step = film.steps[index];
  slider.value = time;
  if (!step) {
    if (film.start) body(moving, "object", film.start);
    byId("status").textContent = "no push was made";
    return;
  }
  const share = Math.min((time - index) / 0.8, 1);
  const after = [...(step.after ?? step.before)];
  after[2] -= 2 * Math.PI * Math.round((after[2] - step.before[2]) / (2 * Math.PI));
  const pose = between(step.before, after, Math.max(share - step.contact, 0) / (1 - step.contact));
  body(moving, "object", pose);
  const passed = [...film.steps.slice(0, index + 1).map((each) => each.before), pose];
  line(moving, "trail", passed.map(([x, y]) => [x, y]));
  if (time < count) {
    const [cx, cy] = between(step.push.slice(0, 2), step.push.slice(2), share);
    body(moving, "predicted", step.predicted);
    if (step.other) arrow("other", step.other);
    arrow("push", step.push);
    shape(moving, "circle", "tip", { cx, cy, r: scene.radius });
  }
  byId("status").textContent = `push ${step.number}: ${step.left ? `leaves ${step.left}` : "not seen after it"}`;
}

function play(on) {
  playing = on;
  byId("play").textContent = on ? "Pause" : "Play";
}

function tick(now) {
  if (playing) {
    time = (time + Math.min(now - previous, 100) / 1000 / SECONDS_A_PUSH) % (film.steps.length + REST_PUSHES);
    draw();
  }
  previous = now;
  requestAnimationFrame(tick);
}

for (const button of document.querySelectorAll("[data-goal]")) {
  button.onclick = () => {
    choose(Number(button.dataset.goal));
    byId("viewer").scrollIntoView({ block: "nearest" });
  };
}
byId("play").onclick = () => play(!playing);
slider.oninput = () => {
  play(false);
  time = Number(slider.value);
  draw();
};
choose(0);
play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
requestAnimationFrame(tick);
