//! Parses `ssp` text into instances and a table of operator and resource types.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::symbols::{Name, Part, Symbol, Symbols};
use super::tokens::{Cursor, Token, unquote};
use crate::frontend::problems::reading::check_count;
use crate::input::Fault;
use crate::problem::limits::{MAX_EDGES, MAX_OPS, MAX_USES};

/// The deepest nesting of modules that is read.
const MAX_DEPTH: usize = 100;
/// The most parts of a reference: to the deepest module, an instance, a library and a type.
const MAX_PARTS: usize = MAX_DEPTH + 3;
/// After this many syntax errors the file is taken to be something else.
const MAX_FAULTS: usize = 10_000;

/// What all the instances of a file share.
#[derive(Default)]
pub struct Tables {
    pub symbols: Symbols,
    pub types: Types,
}

/// Operator and resource types by their full symbol.
pub type Types = FxHashMap<(TypeKind, Symbol), Properties>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TypeKind {
    Operator,
    Resource,
}

/// The properties that matter, of whichever item.
#[derive(Clone, Copy, Default)]
pub struct Properties {
    pub latency: Option<u32>,
    pub limit: Option<u32>,
    pub distance: Option<u32>,
}

pub struct Instance {
    pub offset: usize,
    pub name: Option<Name>,
    pub kind: Name,
    pub symbol: Symbol,
    /// The full symbols of its own operator and resource libraries.
    pub operators: Option<Symbol>,
    pub resources: Option<Symbol>,
    pub graph: Graph,
}

#[derive(Default)]
pub struct Graph {
    pub operations: Vec<Operation>,
    /// Each edge's source and distance.
    dependences: Vec<(Source, u32)>,
    uses: Vec<Symbol>,
}

impl Graph {
    /// The source and distance of each edge into an operation.
    pub fn dependences(&self, operation: &Operation) -> &[(Source, u32)] {
        &self.dependences[operation.dependences.clone()]
    }

    /// The references to an operation's resources.
    pub fn uses(&self, operation: &Operation) -> &[Symbol] {
        &self.uses[operation.uses.clone()]
    }
}

pub struct Operation {
    pub offset: usize,
    pub result: Option<Name>,
    pub operator: Option<Symbol>,
    pub label: Option<Name>,
    dependences: Range<usize>,
    uses: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Value(Name),
    Label(Name),
}

pub fn parse(text: &str) -> (Vec<Result<Instance, Fault>>, Tables) {
    let mut parser = Parser { cursor: Cursor::new(text), tables: Tables::default() };
    let (mut instances, mut faults) = (Vec::new(), 0);
    let mut scope = parser.new_part();
    while parser.cursor.kind().is_some() {
        let start = parser.cursor.offset();
        if faults == MAX_FAULTS {
            instances.push(Err(Fault::new(start, format!("after {MAX_FAULTS} errors, the rest is not read"))));
            break;
        }
        let item = parser.item(&mut scope);
        if item.is_err() {
            faults += 1;
            parser.recover(start);
        }
        instances.extend(item.transpose());
    }
    (instances, parser.tables)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    tables: Tables,
}

impl Parser<'_> {
    /// One thing outside any instance, or an instance.
    fn item(&mut self, scope: &mut Symbol) -> Result<Option<Instance>, Fault> {
        match self.cursor.peek() {
            "instance" => return self.instance(*scope).map(Some),
            "library" => drop(self.library(*scope, TypeKind::Operator)?),
            "resource" => drop(self.library(*scope, TypeKind::Resource)?),
            "module" | "builtin.module" if self.tables.symbols.outwards(*scope).count() > MAX_DEPTH => {
                return Err(Fault::new(self.cursor.offset(), format!("modules nest more than {MAX_DEPTH} deep")));
            }
            "module" | "builtin.module" => {
                *scope = self.open(*scope).0;
                self.body_start()?;
            }
            "}" if let Some(outer) = self.tables.symbols.parent(*scope) => {
                self.cursor.skip();
                *scope = outer;
            }
            _ if self.cursor.take(Token::Split).is_some() => *scope = self.new_part(),
            _ => return Err(self.cursor.expected("`ssp.instance`, `ssp.library`, `ssp.resource` or `module`")),
        }
        Ok(None)
    }

    /// Moves from a fault in the item at `start` to the next instance or part.
    fn recover(&mut self, start: usize) {
        if self.cursor.offset() == start {
            self.cursor.advance();
        }
        while self.cursor.kind().is_some_and(|kind| kind != Token::Split) && self.cursor.peek() != "instance" {
            self.cursor.advance();
        }
    }

    /// The outermost scope of the part of the file that starts here.
    fn new_part(&mut self) -> Symbol {
        self.tables.symbols.child(None, self.anonymous())
    }

    fn anonymous(&self) -> Part {
        Part::Anonymous(self.cursor.offset() as u32)
    }

    /// Passes a keyword and the name that may follow. Gives the item's full symbol, and that name.
    fn open(&mut self, scope: Symbol) -> (Symbol, Option<Name>) {
        self.cursor.skip();
        let name = self.name();
        (self.tables.symbols.child(Some(scope), name.map_or(self.anonymous(), Part::Named)), name)
    }

    /// An `@name`, if one is next.
    fn name(&mut self) -> Option<Name> {
        self.cursor.symbol().map(|text| self.tables.symbols.name(&text))
    }

    /// An `@name`, as a symbol inside `parent`.
    fn member(&mut self, parent: Option<Symbol>) -> Result<Symbol, Fault> {
        let name = self.name().ok_or_else(|| self.cursor.expected("a name such as `@add`"))?;
        Ok(self.tables.symbols.child(parent, Part::Named(name)))
    }

    fn body_start(&mut self) -> Result<(), Fault> {
        if self.cursor.eat("attributes") {
            self.cursor.skip();
        }
        self.cursor.expect("{")
    }

    fn skip_dictionary(&mut self) {
        if self.cursor.peek() == "{" {
            self.cursor.skip();
        }
    }

    fn instance(&mut self, scope: Symbol) -> Result<Instance, Fault> {
        let offset = self.cursor.offset();
        let (symbol, name) = self.open(scope);
        self.cursor.expect("of")?;
        let kind = self.cursor.take(Token::String).ok_or_else(|| self.cursor.expected("a problem kind"))?;
        let (kind, graph) = (self.tables.symbols.name(&unquote(kind)), Graph::default());
        let mut instance = Instance { offset, name, kind, symbol, operators: None, resources: None, graph };
        self.properties()?;
        self.body_start()?;
        while !self.cursor.eat("}") {
            match self.cursor.peek() {
                "library" => instance.operators = Some(self.library(symbol, TypeKind::Operator)?),
                "resource" => instance.resources = Some(self.library(symbol, TypeKind::Resource)?),
                "graph" if instance.graph.operations.is_empty() => instance.graph = self.graph()?,
                _ => return Err(self.cursor.expected("`library`, `resource` or `graph`")),
            }
        }
        self.skip_dictionary();
        Ok(instance)
    }

    fn graph(&mut self) -> Result<Graph, Fault> {
        self.cursor.skip();
        self.cursor.symbol();
        self.body_start()?;
        let mut graph = Graph::default();
        while !self.cursor.eat("}") {
            check_count(graph.operations.len(), MAX_OPS, "ops", self.cursor.offset())?;
            self.operation(&mut graph)?;
        }
        self.skip_dictionary();
        graph.operations.shrink_to_fit();
        Ok(graph)
    }

    fn library(&mut self, scope: Symbol, kind: TypeKind) -> Result<Symbol, Fault> {
        let (library, _) = self.open(scope);
        self.body_start()?;
        while !self.cursor.eat("}") {
            let offset = self.cursor.offset();
            self.cursor.expect(if kind == TypeKind::Operator { "operator_type" } else { "resource_type" })?;
            let (symbol, properties) = (self.member(Some(library))?, self.properties()?);
            self.skip_dictionary();
            if self.tables.types.insert((kind, symbol), properties).is_some() {
                return Err(Fault::new(offset, format!("duplicate type name `@{}`", self.tables.symbols.last(symbol))));
            }
        }
        self.skip_dictionary();
        Ok(library)
    }

    fn operation(&mut self, Graph { operations, dependences, uses }: &mut Graph) -> Result<(), Fault> {
        let (offset, first_dependence, first_use) = (self.cursor.offset(), dependences.len(), uses.len());
        let result = self.cursor.take(Token::Value).map(|value| self.tables.symbols.name(value));
        if result.is_some() {
            if self.cursor.eat(":") {
                self.number()?;
            }
            self.cursor.expect("=")?;
        }
        self.cursor.expect("operation")?;
        self.cursor.expect("<")?;
        let operator = if self.cursor.peek() == ">" { None } else { Some(self.reference()?) };
        self.cursor.expect(">")?;
        let label = self.name();
        self.list("(", ")", |parser| {
            check_count(dependences.len(), MAX_EDGES, "edges", parser.cursor.offset())?;
            parser.dependence().map(|dependence| dependences.push(dependence))
        })?;
        if self.cursor.eat("uses") {
            self.list("[", "]", |parser| {
                check_count(uses.len() - first_use, MAX_USES, "uses", parser.cursor.offset())?;
                parser.reference().map(|resource| uses.push(resource))
            })?;
        }
        self.properties()?;
        self.skip_dictionary();
        let (dependences, uses) = (first_dependence..dependences.len(), first_use..uses.len());
        operations.push(Operation { offset, result, operator, label, dependences, uses });
        Ok(())
    }

    fn dependence(&mut self) -> Result<(Source, u32), Fault> {
        let source = match self.cursor.take(Token::Value) {
            Some(value) => {
                let end = value.bytes().position(|byte| byte == b'#').unwrap_or(value.len());
                Source::Value(self.tables.symbols.name(&value[..end]))
            }
            None => Source::Label(self.name().ok_or_else(|| self.cursor.expected("`%value` or `@label`"))?),
        };
        Ok((source, self.properties()?.distance.unwrap_or(0)))
    }

    fn reference(&mut self) -> Result<Symbol, Fault> {
        let (mut symbol, mut parts) = (self.member(None)?, 1);
        while self.cursor.eat("::") {
            check_count(parts, MAX_PARTS, "parts of a symbol", self.cursor.offset())?;
            (symbol, parts) = (self.member(Some(symbol))?, parts + 1);
        }
        Ok(symbol)
    }

    fn list(
        &mut self,
        open: &str,
        close: &str,
        mut element: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.cursor.expect(open)?;
        let mut is_first = true;
        while !self.cursor.eat(close) {
            if !std::mem::take(&mut is_first) {
                self.cursor.expect(",")?;
            }
            element(self)?;
        }
        Ok(())
    }

    fn properties(&mut self) -> Result<Properties, Fault> {
        let mut properties = Properties::default();
        if self.cursor.peek() == "[" {
            self.list("[", "]", |parser| parser.property(&mut properties))?;
        }
        Ok(properties)
    }

    fn property(&mut self, properties: &mut Properties) -> Result<(), Fault> {
        let (offset, name) = (self.cursor.offset(), self.cursor.peek());
        let slot = match name {
            "latency" => &mut properties.latency,
            "limit" => &mut properties.limit,
            "dist" => &mut properties.distance,
            _ => return self.foreign_property(),
        };
        self.cursor.skip();
        self.cursor.expect("<")?;
        if slot.replace(self.number()?).is_some() {
            return Err(Fault::new(offset, format!("duplicate property `{name}`")));
        }
        self.cursor.expect(">")
    }

    /// Passes a stored solution, a delay or another dialect's attribute. Any other `word<...>` is a misspelling.
    fn foreign_property(&mut self) -> Result<(), Fault> {
        const IGNORED: [&str; 10] =
            ["II", "t", "z", "incDelay", "outDelay", "opr", "rsrcs", "dense", "array", "affine_map"];
        let (offset, name) = (self.cursor.offset(), self.cursor.peek());
        let plain_word = self.cursor.take(Token::Word).is_some() && !name.starts_with(['#', '!']);
        if plain_word && self.cursor.peek() == "<" && !IGNORED.contains(&name) {
            return Err(Fault::new(offset, format!("unknown property `{name}`")));
        }
        while self.cursor.kind().is_some_and(|kind| kind != Token::Close) && self.cursor.peek() != "," {
            self.cursor.skip();
        }
        Ok(())
    }

    fn number(&mut self) -> Result<u32, Fault> {
        let number = self.cursor.peek().parse().map_err(|_| self.cursor.expected("a whole number of 32 bits"))?;
        self.cursor.skip();
        Ok(number)
    }
}
