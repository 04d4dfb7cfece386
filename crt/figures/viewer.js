// The browser's half of crt.view. It draws the frames that Python sends, and sends back gestures.

const ZOOM_PER_PIXEL = 0.0015; // of scrolling, as a logarithm
const PIXELS_PER_WHEEL_UNIT = [1, 16, 400]; // by WheelEvent.deltaMode: pixels, lines and pages
const HINT = "Drag to orbit, scroll to zoom, shift-drag to pan, double-click to reset.";
const CAPTIONS = { preview: `${HINT} Refining…`, draft: `${HINT} Refining…`, final: HINT };

function showFrames(model, canvas, caption) {
  let latest = 0;
  let shown = 0;
  async function draw() {
    const [turn, status] = [++latest, model.get("status")];
    const bitmap = await createImageBitmap(new Blob([model.get("_frame")]));
    // Frames are decoded side by side, so an older one may finish after a newer one.
    if (turn > shown) {
      shown = turn;
      const context = canvas.getContext("2d");
      context.clearRect(0, 0, canvas.width, canvas.height);
      context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
      canvas.dataset.status = status;
      caption.textContent = CAPTIONS[status] ?? status;
    }
    bitmap.close();
  }
  model.on("change:_frame", draw);
  model.on("change:status", draw);
  draw();
}

function sendGestures(model, canvas) {
  // Gestures are summed, and sent at most once for each frame of the screen.
  let pending = null;
  function add(name, ...steps) {
    if (pending === null) {
      pending = {};
      requestAnimationFrame(() => {
        model.send(pending);
        pending = null;
      });
    }
    pending[name] = steps.map((step, index) => step + (pending[name]?.[index] ?? 0));
  }

  let last = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary || event.button > 1) return;
    event.preventDefault();
    canvas.setPointerCapture(event.pointerId);
    last = event;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (last?.pointerId !== event.pointerId) return;
    const right = (event.clientX - last.clientX) / canvas.clientHeight;
    const down = (event.clientY - last.clientY) / canvas.clientHeight;
    const hasMiddleButton = event.buttons & 4;
    if (right || down) add(event.shiftKey || hasMiddleButton ? "pan" : "orbit", right, down);
    last = event;
  });
  canvas.addEventListener("lostpointercapture", () => (last = null));
  // JupyterLab would take a shift-click as selecting a range of cells.
  canvas.addEventListener("mousedown", (event) => event.shiftKey && event.stopPropagation());
  canvas.addEventListener("dblclick", () => model.send({ reset: true }));
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      add("zoom", -event.deltaY * PIXELS_PER_WHEEL_UNIT[event.deltaMode] * ZOOM_PER_PIXEL);
    },
    { passive: false },
  );
}

function render({ model, el }) {
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = model.get("_size");
  canvas.className = "crt-viewer";
  canvas.style.cssText = "display: block; max-width: 100%; cursor: grab; touch-action: none";
  const caption = document.createElement("div");
  caption.style.cssText = "font: 12px sans-serif; opacity: 0.7; padding-top: 4px";
  el.append(canvas, caption);
  showFrames(model, canvas, caption);
  sendGestures(model, canvas);
}

export default { render };
