/** The plane's polygons, with its nose at +x. `velocity` is the x, y and angular speed after a crash. */
const POLYGONS = [
  { corners: [34, 0, -9, -3, -13, -21], colour: '#ffffff', thrown: [0.5, -1.1, 3] },
  { corners: [34, 0, -9, -3, -5, 9], colour: '#a9b4d0', thrown: [-0.5, -0.5, -5] },
  { corners: [34, 0, -5, 9, -3, 2], colour: '#e89a3c', thrown: [1.3, -0.3, 6] },
  { corners: [34, 0, -3, 2, -4, 19], colour: '#eef2fb', thrown: [0.7, 0.4, -3] },
];

const FALL_SECONDS = 1.3;

/**
 * @param {CanvasRenderingContext2D} context
 * @param {{x: number, y: number, angle: number, scale: number}} pose
 * @param {number} secondsSinceCrash 0 during the flight.
 */
export function drawPlane(context, { x, y, angle, scale }, secondsSinceCrash) {
  if (secondsSinceCrash >= FALL_SECONDS) return;
  const spread = 70 * scale * (1 - Math.exp(-3 * secondsSinceCrash));
  for (const { corners, colour, thrown: velocity } of POLYGONS) {
    context.save();
    context.globalAlpha = 1 - (secondsSinceCrash / FALL_SECONDS) ** 2;
    context.translate(
      x + velocity[0] * spread,
      y + velocity[1] * spread + 90 * scale * secondsSinceCrash ** 2,
    );
    context.rotate(angle + velocity[2] * secondsSinceCrash);
    context.scale(scale, scale);
    context.beginPath();
    for (let index = 0; index < corners.length; index += 2)
      context.lineTo(corners[index], corners[index + 1]);
    context.fillStyle = colour;
    context.fill();
    context.restore();
  }
}
