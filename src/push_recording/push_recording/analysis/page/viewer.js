// Plays one goal from above. The slider counts seconds, and lengths are metres in the table frame.
const REST_S = 1.5, GRID = 0.05;
const byId = (id) => document.getElementById(id);
const films = JSON.parse(byId("films").textContent);
const [stage, slider] = [byId("stage"), byId("time")];
const frames = [...document.querySelectorAll("[data-time]")];
let film, moving, playing, time = 0, previous = 0;

function shape(parent, name, kind, attributes) {
  const element = parent.appendChild(document.createElementNS(stage.namespaceURI, name));
  for (const [key, value] of Object.entries({ class: kind, ...attributes })) element.setAttribute(key, value);
  return element;
}

const line = (parent, kind, points) => shape(parent, "polyline", kind, { points: points.join(" ") });
const between = (from, to, share) => from && from.map((value, i) => value + ((to ?? from)[i] - value) * share);

function poseBetween(from, to, share) {
  if (!from || !to) return from;
  const turns = Math.round((to[2] - from[2]) / (2 * Math.PI));
  return between(from, [to[0], to[1], to[2] - 2 * Math.PI * turns], share);
}

function body(kind, { outline, heading }, [x, y, yaw], style = "") {
  const transform = `translate(${x} ${y}) rotate(${(yaw * 180) / Math.PI})`;
  const d = `M ${outline.join(" ")} Z` + (heading.length ? ` M ${heading.join(" ")}` : "");
  shape(moving, "path", kind, { transform, d, style });
}

function arrow(kind, [x0, y0, x1, y1]) {
  const heading = Math.atan2(y1 - y0, x1 - x0);
  const barb = (side) => [x1 - 0.008 * Math.cos(heading + side), y1 - 0.008 * Math.sin(heading + side)];
  line(moving, kind, [[x0, y0], [x1, y1], barb(0.45), [x1, y1], barb(-0.45)]);
}

function choose(index) {
  film = films.goals[index];
  const scene = films.scenes[film.cues[0].scene], [[left, bottom], [right, top]] = film.bounds;
  stage.replaceChildren();
  stage.setAttribute("viewBox", [left, -top, right - left, top - bottom].join(" "));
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
  moving = shape(world, "g", "", {});
  line(world, "path", film.path);
  byId("title").textContent = film.title;
  for (const button of document.querySelectorAll("[data-goal]")) {
    button.classList.toggle("chosen", Number(button.dataset.goal) === index);
  }
  slider.max = film.keys.at(-1)[0];
  time = 0;
  draw();
}

function draw() {
  const index = Math.max(film.keys.findLastIndex(([at]) => at <= time), 0);
  const [from, cueIndex, tip, poses] = film.keys[index];
  const [to, , nextTip, nextPoses] = film.keys[index + 1] ?? film.keys[index];
  const share = to > from ? (time - from) / (to - from) : 0;
  const cue = film.cues[cueIndex], scene = films.scenes[cue.scene];
  moving.replaceChildren();
  for (const points of scene.obstacles) shape(moving, "polygon", "obstacle", { points: points.join(" ") });
  scene.objects.forEach((object, i) => {
    const pose = poseBetween(poses[i], nextPoses[i], share), [fill, edge] = object.colours;
    if (!pose) return;
    body("", object, pose, `fill: ${fill}; stroke: ${edge}`);
    const passed = [...film.keys.slice(0, index + 1).map((key) => key[3][i]), pose].filter(Boolean);
    if (i === cue.moving) line(moving, "trail", passed.map(([x, y]) => [x, y])).style.stroke = edge;
  });
  scene.objects.forEach((object, i) => {
    const colour = object.colours[2];
    if (film.targets[i]) body("goal", object, film.targets[i], `fill: ${colour}22; stroke: ${colour}`);
  });
  if (cue.push) {
    line(moving, "route", cue.route);
    body("predicted", scene.objects[cue.moving], cue.predicted);
    if (cue.other) arrow("other", cue.other);
    arrow("push", cue.push);
  }
  if (tip) {
    const [cx, cy, z] = between(tip, nextTip, share), lifted = Math.min(Math.max(z - scene.level, 0) / scene.height, 1);
    shape(moving, "circle", "tip", { cx, cy, r: scene.radius * (1 + 0.3 * lifted), opacity: 1 - 0.65 * lifted });
  }
  slider.value = time;
  byId("status").textContent = cue.words;
  const newest = frames.findLast((frame) => frame.dataset.time <= time) ?? frames[0];
  for (const frame of frames) frame.classList.toggle("chosen", frame === newest);
  if (byId("clock")) byId("clock").textContent = `${Math.min(time, slider.max).toFixed(1)} s`;
}

function play(on) {
  playing = on;
  byId("play").textContent = on ? "Pause" : "Play";
}

function seek(seconds) {
  play(false);
  time = Number(seconds);
  draw();
}

function tick(now) {
  if (playing) {
    time = (time + Math.min(now - previous, 100) / 1000) % (Number(slider.max) + REST_S);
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
for (const frame of frames) frame.onclick = () => seek(frame.dataset.time);
byId("play").onclick = () => play(!playing);
slider.oninput = () => seek(slider.value);
choose(0);
play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
requestAnimationFrame(tick);
