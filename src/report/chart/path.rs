//! SVG path data, in whole and relative steps to keep pages small.

use std::fmt::Write;

/// The extent of a chart's own coordinates, either way. `assets/charts.js` has the same.
pub const SPAN: i32 = 2000;

pub type Point = (i32, i32);

/// From a place between 0 and 1.
pub fn coordinate(place: f64) -> i32 {
    (place * f64::from(SPAN)).round() as i32
}

/// A line that lifts over gaps. A lone point becomes a dot.
pub fn line(points: &[Option<Point>]) -> String {
    let mut path = String::new();
    for run in points.split(Option::is_none) {
        trace(&mut path, run.iter().flatten().copied());
    }
    path
}

/// The ground between two lines, where both exist.
pub fn between(upper: &[Option<Point>], lower: &[Option<Point>]) -> String {
    let pairs: Vec<Option<(Point, Point)>> = upper.iter().zip(lower).map(|(a, b)| a.zip(*b)).collect();
    let mut path = String::new();
    for run in pairs.split(Option::is_none) {
        let pairs = run.iter().flatten();
        trace(&mut path, pairs.clone().map(|pair| pair.0).chain(pairs.rev().map(|pair| pair.1)));
    }
    path
}

pub fn dots(points: &[Option<Point>]) -> String {
    points.iter().flatten().map(|(x, y)| format!("M{x} {y}h0")).collect()
}

/// Bars of one width, whose left edges are `shift` from their points.
pub fn bars(points: &[Option<Point>], base: i32, shift: i32, width: i32) -> String {
    points.iter().flatten().map(|(x, y)| format!("M{} {base}V{y}h{width}V{base}z", x + shift)).collect()
}

fn trace(path: &mut String, points: impl Iterator<Item = Point>) {
    let mut points = points.peekable();
    let Some(mut pen) = points.next() else { return };
    write!(path, "M{} {}l0 0", pen.0, pen.1).ok();
    while let Some(point) = points.next() {
        let midway_along_a_level = point.1 == pen.1 && points.peek().is_some_and(|next| next.1 == pen.1);
        if !midway_along_a_level {
            write!(path, " {} {}", point.0 - pen.0, point.1 - pen.1).ok();
            pen = point;
        }
    }
}
