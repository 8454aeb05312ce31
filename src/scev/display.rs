//! Polynomials and predicates as text.

use std::fmt::Write;

use super::poly::Factor;
use super::predicate::strongest;
use super::{Atom, Extreme, Poly, Predicate, Scev, Sign};

impl Scev<'_> {
    /// `poly` in the usual notation, with recurrences as `{start,+,step}<loop>`.
    pub fn show(&self, poly: &Poly) -> String {
        let Some(level) = poly.innermost_iteration() else { return self.show_sum(poly) };
        let operands: Vec<String> = poly.operands(level).iter().map(|operand| self.show(operand)).collect();
        format!("{{{}}}<{}>", operands.join(",+,"), self.loop_at(level))
    }

    /// Predicates joined by `and`, each once.
    pub fn show_predicates(&self, predicates: &[Predicate]) -> String {
        let show = |predicate: &Predicate| format!("{} <= {}", self.show(&predicate.low), self.show(&predicate.high));
        strongest(predicates).into_iter().map(show).collect::<Vec<_>>().join(" and ")
    }

    fn show_sum(&self, poly: &Poly) -> String {
        let product =
            |factors: &[Factor]| factors.iter().map(|&factor| self.show_atom(factor)).collect::<Vec<_>>().join("*");
        let mut terms: Vec<_> = poly.terms().iter().map(|term| (term.coefficient, product(&term.factors))).collect();
        terms.sort_by_key(|(coefficient, _)| *coefficient < 0);
        if poly.constant() != 0 || terms.is_empty() {
            terms.push((poly.constant(), String::new()));
        }
        terms.iter().fold(String::new(), |mut text, (coefficient, product)| {
            text += match (text.is_empty(), *coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let _ = match (coefficient.abs(), product.is_empty()) {
                (magnitude, true) => write!(text, "{magnitude}"),
                (1, false) => write!(text, "{product}"),
                (magnitude, false) => write!(text, "{magnitude}*{product}"),
            };
            text
        })
    }

    fn show_atom(&self, factor: Factor) -> String {
        let Factor::Atom(atom) = factor else { return self.show(&factor.into()) };
        match self.atom(atom) {
            Atom::Value(value) => {
                self.function[*value].name.as_ref().map_or_else(|| value.to_string(), ToString::to_string)
            }
            Atom::Wrap(Sign::Signed, bits, inner) => format!("i{bits}({})", self.show(inner)),
            Atom::Wrap(Sign::Unsigned, bits, inner) => format!("u{bits}({})", self.show(inner)),
            Atom::Quotient(dividend, divisor) => format!("div({}, {})", self.show(dividend), self.show(divisor)),
            Atom::Extreme(which, _, [a, b]) => {
                format!("{}({}, {})", if *which == Extreme::Min { "min" } else { "max" }, self.show(a), self.show(b))
            }
        }
    }
}
