//! Parses `ssp` text into instances and a table of operator and resource types.

use rustc_hash::FxHashMap;

use super::Fault;
use super::tokens::{Cursor, Token, unquote};
use crate::problem::limits::MAX_OPS;

/// The deepest nesting of modules that is read.
const MAX_DEPTH: usize = 100;

/// A nested symbol, outermost name first.
pub type Symbol = Vec<String>;

pub struct File<'a> {
    pub instances: Vec<Result<Instance<'a>, Fault>>,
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

#[derive(Default)]
pub struct Instance<'a> {
    pub offset: usize,
    pub name: Option<String>,
    pub kind: String,
    pub symbol: Symbol,
    /// The full symbols of its own operator and resource libraries.
    pub operators: Option<Symbol>,
    pub resources: Option<Symbol>,
    pub operations: Vec<Operation<'a>>,
}

pub struct Operation<'a> {
    pub offset: usize,
    pub result: Option<&'a str>,
    pub operator: Symbol,
    pub label: Option<String>,
    /// Each incoming edge's source and distance.
    pub dependences: Vec<(Source<'a>, u32)>,
    pub uses: Vec<Symbol>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Source<'a> {
    Value(&'a str),
    Label(String),
}

pub fn parse(text: &str) -> File<'_> {
    let mut parser =
        Parser { cursor: Cursor::new(text), file: File { instances: Vec::new(), types: Types::default() } };
    let mut scope = vec![String::new()];
    while parser.cursor.kind().is_some() {
        let start = parser.cursor.offset();
        if let Err(fault) = parser.item(&mut scope) {
            parser.file.instances.push(Err(fault));
            if parser.cursor.offset() == start {
                parser.cursor.advance();
            }
            while parser.cursor.kind().is_some_and(|kind| kind != Token::Split) && parser.cursor.peek() != "instance" {
                parser.cursor.advance();
            }
        }
    }
    parser.file
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    file: File<'a>,
}

impl<'a> Parser<'a> {
    /// One thing outside any instance. `scope` starts with a name for the file's current part.
    fn item(&mut self, scope: &mut Symbol) -> Result<(), Fault> {
        match self.cursor.peek() {
            "instance" => {
                let instance = self.instance(scope)?;
                self.file.instances.push(Ok(instance));
            }
            "library" => drop(self.library(scope, TypeKind::Operator)?),
            "resource" => drop(self.library(scope, TypeKind::Resource)?),
            "module" | "builtin.module" if scope.len() > MAX_DEPTH => {
                return Err(Fault::new(self.cursor.offset(), format!("modules nest more than {MAX_DEPTH} deep")));
            }
            "module" | "builtin.module" => {
                *scope = self.open(scope).0;
                self.body_start()?;
            }
            "}" if scope.len() > 1 => {
                self.cursor.skip();
                scope.pop();
            }
            _ if self.cursor.take(Token::Split).is_some() => *scope = vec![self.anonymous()],
            _ => return Err(self.cursor.expected("`ssp.instance`, `ssp.library`, `ssp.resource` or `module`")),
        }
        Ok(())
    }

    /// A name that no other item has.
    fn anonymous(&self) -> String {
        format!("\0{}", self.cursor.offset())
    }

    /// Passes a keyword and the name that may follow. Gives the item's full symbol, and that name.
    fn open(&mut self, scope: &[String]) -> (Symbol, Option<String>) {
        self.cursor.skip();
        let name = self.cursor.symbol();
        ([scope, &[name.clone().unwrap_or_else(|| self.anonymous())]].concat(), name)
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

    fn instance(&mut self, scope: &[String]) -> Result<Instance<'a>, Fault> {
        let offset = self.cursor.offset();
        let (symbol, name) = self.open(scope);
        self.cursor.expect("of")?;
        let kind =
            self.cursor.take(Token::String).map(unquote).ok_or_else(|| self.cursor.expected("a problem kind"))?;
        let mut instance = Instance { offset, name, kind, symbol, ..Instance::default() };
        self.properties()?;
        self.body_start()?;
        while !self.cursor.eat("}") {
            match self.cursor.peek() {
                "library" => instance.operators = Some(self.library(&instance.symbol, TypeKind::Operator)?),
                "resource" => instance.resources = Some(self.library(&instance.symbol, TypeKind::Resource)?),
                "graph" if instance.operations.is_empty() => instance.operations = self.graph()?,
                _ => return Err(self.cursor.expected("`library`, `resource` or `graph`")),
            }
        }
        self.skip_dictionary();
        Ok(instance)
    }

    fn graph(&mut self) -> Result<Vec<Operation<'a>>, Fault> {
        self.open(&[]);
        self.body_start()?;
        let mut operations = Vec::new();
        while !self.cursor.eat("}") {
            if operations.len() == MAX_OPS {
                return Err(Fault::new(self.cursor.offset(), format!("the graph has more than {MAX_OPS} operations")));
            }
            operations.push(self.operation()?);
        }
        self.skip_dictionary();
        Ok(operations)
    }

    fn library(&mut self, scope: &[String], kind: TypeKind) -> Result<Symbol, Fault> {
        let (library, _) = self.open(scope);
        self.body_start()?;
        while !self.cursor.eat("}") {
            let offset = self.cursor.offset();
            self.cursor.expect(if kind == TypeKind::Operator { "operator_type" } else { "resource_type" })?;
            let name = self.cursor.symbol().ok_or_else(|| self.cursor.expected("a name such as `@add`"))?;
            let properties = self.properties()?;
            self.skip_dictionary();
            let symbol = library.iter().chain([&name]).cloned().collect();
            if self.file.types.insert((kind, symbol), properties).is_some() {
                return Err(Fault::new(offset, format!("duplicate type name `@{name}`")));
            }
        }
        self.skip_dictionary();
        Ok(library)
    }

    fn operation(&mut self) -> Result<Operation<'a>, Fault> {
        let (offset, result) = (self.cursor.offset(), self.cursor.take(Token::Value));
        if result.is_some() {
            if self.cursor.eat(":") {
                self.number()?;
            }
            self.cursor.expect("=")?;
        }
        self.cursor.expect("operation")?;
        self.cursor.expect("<")?;
        let operator = if self.cursor.peek() == ">" { Symbol::new() } else { self.reference()? };
        self.cursor.expect(">")?;
        let label = self.cursor.symbol();
        let dependences = self.list("(", ")", Self::dependence)?;
        let uses = if self.cursor.eat("uses") { self.list("[", "]", Self::reference)? } else { Vec::new() };
        self.properties()?;
        self.skip_dictionary();
        Ok(Operation { offset, result, operator, label, dependences, uses })
    }

    fn dependence(&mut self) -> Result<(Source<'a>, u32), Fault> {
        let source = match self.cursor.take(Token::Value) {
            Some(value) => Source::Value(value.split_once('#').map_or(value, |(value, _)| value)),
            None => Source::Label(self.cursor.symbol().ok_or_else(|| self.cursor.expected("`%value` or `@label`"))?),
        };
        Ok((source, self.properties()?.distance.unwrap_or(0)))
    }

    fn reference(&mut self) -> Result<Symbol, Fault> {
        let mut symbol = Symbol::new();
        while symbol.is_empty() || self.cursor.eat("::") {
            symbol.push(self.cursor.symbol().ok_or_else(|| self.cursor.expected("a name such as `@add`"))?);
        }
        Ok(symbol)
    }

    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut element: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        self.cursor.expect(open)?;
        let mut elements = Vec::new();
        while !self.cursor.eat(close) {
            if !elements.is_empty() {
                self.cursor.expect(",")?;
            }
            elements.push(element(self)?);
        }
        Ok(elements)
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
