//! SQLite's optional maths and percentile functions, for `pipeline sql`.
//!
//! The bundled SQLite is built without them. Only an environment variable of the build can change that, and
//! `cargo install` would not set it. Names and answers are SQLite's, so a query also works in a client that has them.

use rusqlite::functions::{Aggregate, Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, Error, Result};

const FLAGS: FunctionFlags =
    FunctionFlags::SQLITE_UTF8.union(FunctionFlags::SQLITE_DETERMINISTIC).union(FunctionFlags::SQLITE_INNOCUOUS);

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// These give an integer back as it is.
const ROUNDINGS: &[(&str, Unary)] =
    &[("ceil", f64::ceil), ("ceiling", f64::ceil), ("floor", f64::floor), ("trunc", f64::trunc)];

const UNARY: &[(&str, Unary)] = &[
    ("sqrt", f64::sqrt),
    ("exp", f64::exp),
    ("ln", |x| positive(x).ln()),
    ("log", |x| positive(x).log10()),
    ("log10", |x| positive(x).log10()),
    ("log2", |x| positive(x).log2()),
    ("degrees", f64::to_degrees),
    ("radians", f64::to_radians),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("sinh", f64::sinh),
    ("cosh", f64::cosh),
    ("tanh", f64::tanh),
    ("asinh", f64::asinh),
    ("acosh", f64::acosh),
    ("atanh", f64::atanh),
];

const BINARY: &[(&str, Binary)] = &[
    ("pow", f64::powf),
    ("power", f64::powf),
    ("mod", |x, y| x % y),
    ("atan2", f64::atan2),
    ("log", |base, x| positive(x).ln() / positive(base.ln())),
];

const PERCENTILES: [Percentile; 4] = [
    Percentile { name: "median", whole: None, interpolates: true },
    Percentile { name: "percentile", whole: Some(100.0), interpolates: true },
    Percentile { name: "percentile_cont", whole: Some(1.0), interpolates: true },
    Percentile { name: "percentile_disc", whole: Some(1.0), interpolates: false },
];

pub fn add_to(connection: &Connection) -> Result<()> {
    connection.create_scalar_function("pi", 0, FLAGS, |_| Ok(std::f64::consts::PI))?;
    for &(name, round) in ROUNDINGS {
        connection.create_scalar_function(name, 1, FLAGS, move |call| match call.get_raw(0) {
            ValueRef::Integer(whole) => Ok(Some(Value::Integer(whole))),
            _ => Ok(number(call, 0).map(round).map(Value::Real)),
        })?;
    }
    // SQLite turns a result of NaN, as for the root of a negative number, into NULL.
    for &(name, function) in UNARY {
        connection.create_scalar_function(name, 1, FLAGS, move |call| Ok(number(call, 0).map(function)))?;
    }
    for &(name, function) in BINARY {
        let apply = move |call: &Context| Some(function(number(call, 0)?, number(call, 1)?));
        connection.create_scalar_function(name, 2, FLAGS, move |call| Ok(apply(call)))?;
    }
    for percentile in PERCENTILES {
        let arguments = if percentile.whole.is_some() { 2 } else { 1 };
        connection.create_aggregate_function(percentile.name, arguments, FLAGS, percentile)?;
    }
    Ok(())
}

fn positive(x: f64) -> f64 {
    if x > 0.0 { x } else { f64::NAN }
}

/// An argument that is a number, or text that spells one.
fn number(call: &Context, argument: usize) -> Option<f64> {
    let spelled = || call.get_raw(argument).as_str().ok()?.trim().parse().ok();
    call.get(argument).ok().or_else(spelled).filter(|number: &f64| !number.is_nan())
}

struct Percentile {
    name: &'static str,
    /// The second argument that asks for the greatest value. `None` for the median, which has no such argument.
    whole: Option<f64>,
    interpolates: bool,
}

#[derive(Default)]
struct Seen {
    values: Vec<f64>,
    /// From 0 to 1.
    share: Option<f64>,
}

impl Percentile {
    fn refusal(&self, cause: &str) -> Error {
        Error::UserFunctionError(format!("{}() {cause}", self.name).into())
    }

    fn share(&self, call: &Context) -> Result<f64> {
        let Some(whole) = self.whole else { return Ok(0.5) };
        let asked = number(call, 1).filter(|asked| (0.0..=whole).contains(asked));
        Ok(asked.ok_or_else(|| self.refusal(&format!("takes a second argument from 0 to {whole}")))? / whole)
    }
}

impl Aggregate<Seen, Option<f64>> for Percentile {
    fn init(&self, _: &mut Context) -> Result<Seen> {
        Ok(Seen::default())
    }

    fn step(&self, call: &mut Context, seen: &mut Seen) -> Result<()> {
        let share = self.share(call)?;
        if seen.share.replace(share).is_some_and(|earlier| earlier != share) {
            return Err(self.refusal("takes the same second argument for every row"));
        }
        let value: Option<f64> = call.get(0).map_err(|_| self.refusal("takes numbers, and was given text"))?;
        seen.values.extend(value);
        Ok(())
    }

    fn finalize(&self, _: &mut Context, seen: Option<Seen>) -> Result<Option<f64>> {
        let Seen { mut values, share } = seen.unwrap_or_default();
        let Some((last, share)) = values.len().checked_sub(1).zip(share) else { return Ok(None) };
        values.sort_unstable_by(f64::total_cmp);
        let place = last as f64 * share;
        let lower = values[place.floor() as usize];
        let upper = values[place.ceil() as usize];
        Ok(Some(if self.interpolates { lower + (upper - lower) * place.fract() } else { lower }))
    }
}
