//! The encodings of vector arithmetic: VOP1, VOP2, VOPC and VOP3.

use std::fmt;

use super::{
    data_type::Type,
    encoding::{Words, bit, bits, flag},
    lanes::{Part, Rest, Shuffle},
    operand::{FIRST_VECTOR, Operand},
    operation::{Operation, Origin},
    vector_operations::{
        READ_FIRST_LANE, READ_LANE, RELATIVE_SOURCE, SELECT, WRITE_LANE, arithmetic, comparison, saturating,
    },
};
use crate::card::wave::VCC;

const SDWA: u32 = 249;
const DPP: u32 = 250;
const FIRST_ARITHMETIC: u32 = 0x100;
/// From here on an opcode has only the long encoding.
const FIRST_LONG: u32 = 0x1c0;
const FLOAT_RELATIONS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
const INTEGER_RELATIONS: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];

pub struct Vector {
    pub opcode: u32,
    pub operation: &'static Operation,
    pub form: Form,
    pub destination: Operand,
    /// The pair of scalar registers that gets each lane's flag.
    pub flags: Operand,
    /// One for each argument of the operation.
    pub sources: [Source; 4],
    pub clamp: bool,
    /// The result is multiplied by 1, 2, 4 or ½.
    pub factor: usize,
}

#[derive(Clone, Copy)]
pub enum Form {
    Short,
    Long,
    Parts(Part, Rest),
    Shuffled(Shuffle),
}

#[derive(Clone, Copy)]
pub struct Source {
    pub operand: Operand,
    pub negated: bool,
    pub absolute: bool,
    pub part: Part,
    pub signed: bool,
}

impl Source {
    const NONE: Self =
        Self { operand: Operand::NONE, negated: false, absolute: false, part: Part::WHOLE, signed: false };
}

/// An instruction's fields, before its operation gives them types.
struct Fields {
    form: Form,
    destination: u32,
    flags: u32,
    sources: [(u32, Source); 3],
    clamp: bool,
    factor: usize,
}

impl Fields {
    fn long(word: u32, second: u32, operation: &Operation) -> Self {
        // A second destination takes the place of the bits for absolute values.
        let has_two = operation.has_flag && operation.result != Type::None;
        let source = |place: u32| {
            let (negated, absolute) = (bit(second, 29 + place), !has_two && bit(word, 8 + place));
            (bits(second, 9 * place, 9), Source { negated, absolute, ..Source::NONE })
        };
        Self {
            form: Form::Long,
            destination: bits(word, 0, 8),
            flags: if has_two { bits(word, 8, 7) } else { bits(word, 0, 8) },
            sources: [source(0), source(1), source(2)],
            clamp: bit(word, 15),
            factor: bits(second, 27, 2) as usize,
        }
    }

    fn short(words: &mut Words) -> Option<Self> {
        let (word, mut code, mut clamp) = (words.first, bits(words.first, 0, 9), false);
        let (form, [first, second]) = match code {
            SDWA => {
                let more = words.second();
                let source = |lowest| {
                    let [signed, negated, absolute] = [3, 4, 5].map(|place| bit(more, lowest + place));
                    Some(Source {
                        part: Part::decode(bits(more, lowest, 3))?,
                        signed,
                        negated,
                        absolute,
                        ..Source::NONE
                    })
                };
                (code, clamp) = (FIRST_VECTOR + bits(more, 0, 8), bit(more, 13));
                (
                    Form::Parts(Part::decode(bits(more, 8, 3))?, Rest::decode(bits(more, 11, 2))?),
                    [source(16)?, source(24)?],
                )
            }
            DPP => {
                let more = words.second();
                let source = |place| Source {
                    negated: bit(more, place),
                    absolute: bit(more, place + 1),
                    ..Source::NONE
                };
                code = FIRST_VECTOR + bits(more, 0, 8);
                (Form::Shuffled(Shuffle::decode(more)?), [source(20), source(22)])
            }
            _ => (Form::Short, [Source::NONE; 2]),
        };
        let sources = [(code, first), (FIRST_VECTOR + bits(word, 9, 8), second), (VCC, Source::NONE)];
        Some(Self { form, destination: bits(word, 17, 8), flags: VCC, sources, clamp, factor: 0 })
    }
}

impl Vector {
    pub fn decode(words: &mut Words) -> Option<Self> {
        let word = words.first;
        let (opcode, is_long) = match word >> 25 {
            0x3e => (bits(word, 17, 8), false),
            0x3f => (Some(0x140 + bits(word, 9, 8)).filter(|opcode| *opcode < FIRST_LONG)?, false),
            high @ ..0x3e => (FIRST_ARITHMETIC + high, false),
            _ => (bits(word, 16, 10), true),
        };
        let mut operation = match opcode {
            ..0x20 => comparison(opcode & !1),
            0x20..0xa0 => comparison(opcode & !0x1f),
            0xa0..FIRST_ARITHMETIC => comparison(opcode & !0x17),
            _ => arithmetic(opcode),
        }?;
        let fields =
            if is_long { Fields::long(word, words.second(), operation) } else { Fields::short(words)? };
        let Fields { form, clamp, factor, .. } = fields;
        if !operation.result.is_float() && (clamp || factor != 0) {
            operation = saturating(opcode).filter(|_| factor == 0)?;
        }
        let destination = match (opcode, operation.result) {
            (_, Type::None) => Operand::NONE,
            (READ_FIRST_LANE | READ_LANE, kind) => Operand::scalar_register(fields.destination, kind)?,
            (_, kind) => Operand::plain(FIRST_VECTOR + fields.destination, kind)?,
        };
        let (is_short, mut sources, mut unused) =
            (matches!(form, Form::Short), [Source::NONE; 4], fields.sources.iter());
        for (source, &(kind, origin)) in sources.iter_mut().zip(operation.arguments) {
            match origin {
                Origin::Field => {
                    let (code, modified) = *unused.next()?;
                    if (modified.negated || modified.absolute) && !kind.is_float() && opcode != SELECT {
                        return None;
                    }
                    let operand =
                        if is_short { Operand::any(code, kind, words) } else { Operand::plain(code, kind) };
                    *source = Source { operand: operand?, ..modified };
                }
                Origin::Literal => source.operand = is_short.then(|| Operand::literal(kind, words))?,
                Origin::Mask => source.operand = Operand::scalar_register(fields.sources[2].0, Type::B64)?,
                Origin::Vcc => source.operand = Operand::scalar_register(VCC, Type::B64)?,
                Origin::Old => source.operand = destination,
                _ => {}
            }
        }
        let flags = if operation.has_flag {
            Operand::scalar_register(fields.flags, Type::B64)?
        } else {
            Operand::NONE
        };
        let is_vector = |place: usize| sources[place].operand.vector_index().is_some();
        let is_wide = |kind: Type| kind.words() == 2;
        let is_valid = match opcode {
            READ_FIRST_LANE => is_short && is_vector(0),
            READ_LANE => is_vector(0) && !is_vector(1),
            WRITE_LANE => !is_vector(0) && !is_vector(1),
            RELATIVE_SOURCE => is_vector(0),
            _ => is_short || is_long || !is_wide(operation.result) && !is_wide(operation.arguments[0].0),
        };
        is_valid.then_some(Self { opcode, operation, form, destination, flags, sources, clamp, factor })
    }

    /// The relations that satisfy a comparison, a bit for each.
    pub fn relations(&self) -> u32 {
        self.opcode & if self.opcode < 0xa0 { 15 } else { 7 }
    }

    /// Whether this is a comparison whose result also becomes the execution mask.
    pub fn narrows(&self) -> bool {
        self.opcode < FIRST_ARITHMETIC && bit(self.opcode, if self.opcode < 0x20 { 0 } else { 4 })
    }

    fn name(&self) -> String {
        let (own, x, relations) = (self.operation.name, flag("x", self.narrows()), self.relations() as usize);
        let has_literal = self.operation.arguments.iter().any(|(_, origin)| *origin == Origin::Literal);
        let suffix = match self.form {
            _ if has_literal || self.opcode >= FIRST_LONG || self.opcode == READ_FIRST_LANE => "",
            Form::Parts(..) if self.opcode < FIRST_ARITHMETIC => "",
            Form::Short => "_e32",
            Form::Long => "_e64",
            Form::Parts(..) => "_sdwa",
            Form::Shuffled(_) => "_dpp",
        };
        match self.opcode {
            ..0x20 => format!("v_cmp{x}_{own}{suffix}"),
            0x20..0xa0 => format!("v_cmp{x}_{}_{own}{suffix}", FLOAT_RELATIONS[relations]),
            0xa0..FIRST_ARITHMETIC => format!("v_cmp{x}_{}_{own}{suffix}", INTEGER_RELATIONS[relations]),
            _ => format!("{own}{suffix}"),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { operand, negated, absolute, signed, .. } = *self;
        match (negated, absolute) {
            _ if signed => write!(f, "sext({operand})"),
            (true, false) if operand.is_constant() => write!(f, "neg({operand})"),
            _ => write!(f, "{}{bar}{operand}{bar}", flag("-", negated), bar = flag("|", absolute)),
        }
    }
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let results = [self.destination, self.flags];
        let mut operands: Vec<_> =
            results.iter().filter(|operand| operand.kind != Type::None).map(Operand::to_string).collect();
        let arguments = || self.sources.iter().zip(self.operation.arguments);
        for (source, (_, origin)) in arguments() {
            match origin {
                Origin::Field | Origin::Mask => operands.push(source.to_string()),
                Origin::Literal => operands.push(format!("{:#x}", source.operand.constant())),
                _ => {}
            }
        }
        let factor = ["", " mul:2", " mul:4", " div:2"][self.factor];
        write!(f, "{} {}{}{factor}", self.name(), operands.join(", "), flag(" clamp", self.clamp))?;
        match self.form {
            Form::Short | Form::Long => Ok(()),
            Form::Shuffled(shuffle) => write!(f, " {shuffle}"),
            Form::Parts(part, rest) => {
                if self.operation.result != Type::None {
                    write!(f, " dst_sel:{} dst_unused:{}", part.name(), rest.name())?;
                }
                let mut fields = arguments().filter(|(_, (_, origin))| *origin == Origin::Field).enumerate();
                fields
                    .try_for_each(|(place, (source, _))| write!(f, " src{place}_sel:{}", source.part.name()))
            }
        }
    }
}
