//! Running one operation in every active lane.

use super::{
    data_type::Type,
    float::{Half, flush_bits},
    lanes::Part,
    operand::Operand,
    operation::{Origin, Value},
    vector::{Form, Source, Vector},
    vector_operations::{
        READ_FIRST_LANE, READ_LANE, RELATIVE_DESTINATION, RELATIVE_SOURCE, WRITE_LANE, kept_subnormals,
    },
};
use crate::card::{
    Result,
    wave::{DX10_CLAMP, EXEC, IEEE, LANES, Row, Wave, lanes},
};

/// Where each lane finds one argument.
#[derive(Clone, Copy)]
enum Feed<'a> {
    Same(u64),
    Narrow(&'a Row),
    Wide(&'a Row, &'a Row),
    Bits(u64),
    Lane,
}

impl<'a> Feed<'a> {
    fn of(operand: Operand, wave: &'a Wave) -> Result<Self> {
        Ok(match operand.vector_index() {
            Some(index) if operand.kind.words() == 2 => Self::Wide(wave.row(index)?, wave.row(index + 1)?),
            Some(index) => Self::Narrow(wave.row(index)?),
            None => Self::Same(operand.uniform(wave)),
        })
    }

    fn get(self, lane: usize) -> u64 {
        match self {
            Self::Same(value) => value,
            Self::Narrow(row) => row[lane].into(),
            Self::Wide(low, high) => u64::from(high[lane]) << 32 | u64::from(low[lane]),
            Self::Bits(mask) => mask >> lane & 1,
            Self::Lane => lane as u64,
        }
    }
}

impl Source {
    fn is_modified(&self) -> bool {
        self.negated || self.absolute || self.part != Part::WHOLE
    }

    fn modify(&self, value: u64) -> u64 {
        let value = if self.part == Part::WHOLE { value } else { self.part.take(value, self.signed) };
        let sign = |is_wanted: bool| u64::from(is_wanted) << self.operand.kind.bits().saturating_sub(1);
        value & !sign(self.absolute) ^ sign(self.negated)
    }
}

impl Vector {
    pub fn run(&self, wave: &mut Wave) -> Result<()> {
        let (mut destination, mut sources) = (self.destination, self.sources);
        match self.opcode {
            READ_FIRST_LANE | READ_LANE | WRITE_LANE => return self.move_one_lane(wave),
            RELATIVE_DESTINATION => destination = destination.relative(wave)?,
            RELATIVE_SOURCE => sources[0].operand = sources[0].operand.relative(wave)?,
            _ => {}
        }
        let (arguments, result) = (self.operation.arguments, self.operation.result);
        if result.is_float() && wave.mode & 15 != 0 {
            return Err(
                "the model rounds only to the nearest number, and the kernel asks for another mode".into()
            );
        }
        let kept = kept_subnormals(self.opcode);
        let subnormals = |kind: Type| if kind.is_float() { wave.subnormals(kind.bits()) | kept } else { 3 };
        let (mut feeds, mut flushed) = ([Feed::Lane; 4], [false; 4]);
        for (place, &(kind, origin)) in arguments.iter().enumerate() {
            flushed[place] = subnormals(kind) & 1 == 0;
            feeds[place] = match origin {
                Origin::Mask | Origin::Vcc => Feed::Bits(sources[place].operand.uniform(wave)),
                Origin::Immediate => Feed::Same(self.relations().into()),
                Origin::Lane => Feed::Lane,
                Origin::Ieee => Feed::Same((wave.mode & IEEE != 0).into()),
                _ => Feed::of(sources[place].operand, wave)?,
            };
        }
        let is_plain = !flushed.contains(&true) && !sources.iter().any(Source::is_modified);
        let (exec, flushes) = (wave.exec(), subnormals(result) & 2 == 0);
        let (mut results, mut written, mut flags) = ([0; LANES], 0, 0);
        for lane in lanes(exec) {
            let mut values = feeds.map(|feed| feed.get(lane));
            if let Form::Shuffled(shuffle) = self.form {
                values[0] = match shuffle.source(lane).filter(|other| exec >> other & 1 == 1) {
                    _ if !shuffle.includes(lane) => continue,
                    Some(other) => feeds[0].get(other),
                    None if shuffle.reads_zero => 0,
                    None => continue,
                };
            }
            for place in (0..arguments.len()).take_while(|_| !is_plain) {
                let value = sources[place].modify(values[place]);
                values[place] = if flushed[place] { flush_bits(value, arguments[place].0) } else { value };
            }
            let (value, flag) = (self.operation.compute)(&values);
            let value = self.limit(value, wave);
            results[lane] = if flushes { flush_bits(value, result) } else { value };
            written |= 1 << lane;
            flags |= u64::from(flag) << lane;
        }
        for word in 0..result.words() {
            let row = wave.row_mut(destination.vector_index().unwrap_or_default() + word)?;
            for lane in lanes(written) {
                row[lane] = match self.form {
                    Form::Parts(part, rest) => part.put(results[lane], row[lane], rest),
                    _ => results[lane] >> (32 * word),
                } as u32;
            }
        }
        self.flags.write(wave, flags);
        if self.narrows() {
            wave.set_pair(EXEC, flags);
        }
        Ok(())
    }

    /// Applies the factor and the clamp of a floating-point result.
    fn limit(&self, value: u64, wave: &Wave) -> u64 {
        // The card ignores the factor in IEEE mode, and where subnormal results are kept. It drops the sign of a zero.
        let is_scaled = self.factor != 0
            && wave.mode & IEEE == 0
            && wave.subnormals(self.operation.result.bits()) & 2 == 0;
        let scaled =
            |value: f64| if is_scaled { value * [1.0, 2.0, 4.0, 0.5][self.factor] + 0.0 } else { value };
        let limited = |value: f64| match scaled(value) {
            value if !self.clamp || value.is_nan() && wave.mode & DX10_CLAMP == 0 => value,
            value if value > 0.0 => value.min(1.0),
            _ => 0.0,
        };
        match self.operation.result {
            _ if !self.clamp && !is_scaled => value,
            Type::F16 => Half(limited(Half::from_register(value).0)).into_register().0,
            Type::F32 => (limited(f32::from_register(value).into()) as f32).into_register().0,
            Type::F64 => limited(f64::from_bits(value)).to_bits(),
            _ => value,
        }
    }

    /// These three reach their lane whether it is active or not.
    fn move_one_lane(&self, wave: &mut Wave) -> Result<()> {
        let lane = match self.opcode {
            READ_FIRST_LANE => wave.exec().trailing_zeros() as usize,
            _ => self.sources[1].operand.uniform(wave) as usize,
        } % LANES;
        let value = Feed::of(self.sources[0].operand, wave)?.get(lane);
        match self.destination.vector_index() {
            Some(index) => wave.row_mut(index)?[lane] = value as u32,
            None => self.destination.write(wave, value),
        }
        Ok(())
    }
}
