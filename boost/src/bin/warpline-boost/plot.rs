//! Learning curves as SVG.

const SIZE: (f64, f64) = (720.0, 440.0);
const LEFT: f64 = 80.0;
const RIGHT: f64 = SIZE.0 - 30.0;
const TOP: f64 = 40.0;
const BOTTOM: f64 = SIZE.1 - 55.0;
const COLOURS: [&str; 2] = ["#d55e00", "#0072b2"];

/// A metric after each round.
pub struct Curve {
    pub name: &'static str,
    pub values: Vec<f64>,
}

impl Curve {
    pub fn new(name: &'static str) -> Self {
        Self { name, values: Vec::new() }
    }

    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        (1..).map(f64::from).zip(self.values.iter().copied()).filter(|(_, value)| value.is_finite())
    }
}

/// A range of whole steps, each 1, 2 or 5 times a power of ten.
struct Axis {
    first: f64,
    step: f64,
    steps: u32,
}

impl Axis {
    fn covering(low: f64, high: f64, least_step: f64) -> Self {
        let rough = ((high - low) / 6.0).max(least_step);
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|factor| factor * power)
            .into_iter()
            .find(|&step| step >= rough)
            .unwrap_or(10.0 * power);
        let first = (low / step).floor() * step;
        Self { first, step, steps: (((high - first) / step).ceil() as u32).max(1) }
    }

    /// Where `value` is, if the axis runs from `start` to `end`.
    fn place(&self, value: f64, start: f64, end: f64) -> f64 {
        start + (end - start) * (value - self.first) / (self.step * f64::from(self.steps))
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        let values = (0..=self.steps).map(|index| self.first + self.step * f64::from(index));
        values.map(move |value| {
            (value, if self.step < 1e7 { format!("{value:.decimals$}") } else { format!("{value:.2e}") })
        })
    }
}

fn text(x: f64, y: f64, anchor: &str, colour: &str, content: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" fill=\"{colour}\">{content}</text>\n")
}

pub fn svg(metric: &str, curves: &[Curve]) -> String {
    let values = || curves.iter().flat_map(Curve::points).map(|(_, value)| value);
    let (low, high) = (values().reduce(f64::min).unwrap_or(0.0), values().reduce(f64::max).unwrap_or(1.0));
    let across = Axis::covering(0.0, curves[0].values.len() as f64, 1.0);
    let up = Axis::covering(low, high, (high.abs() * 1e-4).max(1e-9));
    let (x, y) = (|round| across.place(round, LEFT, RIGHT), |value| up.place(value, BOTTOM, TOP));

    let (width, height) = SIZE;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"14\">\n\
        <title>{metric} by round</title>\n<rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n"
    );
    for (value, label) in up.ticks() {
        svg += &format!("<path d=\"M{LEFT} {:.1}H{RIGHT}\" stroke=\"#ddd\"/>\n", y(value));
        svg += &text(LEFT - 8.0, y(value) + 5.0, "end", "#333", &label);
    }
    svg.extend(across.ticks().map(|(round, label)| text(x(round), BOTTOM + 20.0, "middle", "#333", &label)));
    svg += &text((LEFT + RIGHT) / 2.0, BOTTOM + 42.0, "middle", "#333", "round");
    svg += &text(LEFT, TOP - 16.0, "start", "#333", metric);
    for ((curve, colour), index) in curves.iter().zip(COLOURS).zip(0..) {
        let points: Vec<String> =
            curve.points().map(|(round, value)| format!("{:.1},{:.1}", x(round), y(value))).collect();
        svg += &format!(
            "<polyline points=\"{}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"2\"/>\n",
            points.join(" ")
        );
        svg += &text(RIGHT - 60.0 * f64::from(index), TOP - 16.0, "end", colour, curve.name);
    }
    svg + "</svg>\n"
}
