//! Functions on IPv4 and IPv6 ranges.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{require, sure};
use crate::semantic::eval::value::{Evaluated, NoValue, Value};

pub(super) fn call(name: &str, arguments: &[Value]) -> Option<Evaluated> {
    Some(match (name, arguments) {
        ("cidrsubnet", [range, bits, number]) => subnet(range, bits, number),
        ("cidrsubnets", [range, bits @ ..]) => subnets(range, bits),
        ("cidrhost", [range, number]) => host(range, number),
        _ => return None,
    })
}

#[derive(Clone, Copy)]
struct Range {
    first: u128,
    prefix: u32,
    /// The bits of an address: 32 or 128.
    width: u32,
}

impl Range {
    fn parse(value: &Value) -> Evaluated<Self> {
        let text = value.to_text()?;
        let (address, prefix) = text.split_once('/').ok_or(NoValue::Invalid)?;
        // The engines also take leading zeros, and have their own ways with IPv4 inside IPv6.
        let (first, width) = match address.parse().or(Err(NoValue::Unknown))? {
            IpAddr::V4(address) => (address.to_bits().into(), Ipv4Addr::BITS),
            IpAddr::V6(address) if address.segments()[0] != 0 => {
                (address.to_bits(), Ipv6Addr::BITS)
            }
            IpAddr::V6(_) => return Err(NoValue::Unknown),
        };
        let is_plain = prefix.bytes().all(|digit| digit.is_ascii_digit());
        let prefix = prefix.parse().ok().filter(|prefix| is_plain && (1..=width).contains(prefix));
        let range = Self { first, prefix: prefix.ok_or(NoValue::Unknown)?, width };
        Ok(Self { first: first - first % range.size(), ..range })
    }

    fn size(self) -> u128 {
        1 << (self.width - self.prefix)
    }

    fn narrowed(self, bits: &Value) -> Evaluated<Self> {
        let bits = u32::try_from(bits.to_integer()?).ok().filter(|&bits| bits <= 32);
        let prefix = self.prefix + bits.ok_or(NoValue::Unknown)?;
        require(prefix <= self.width).map(|()| Self { prefix, ..self })
    }

    fn address(self, offset: u128) -> IpAddr {
        match u32::try_from(self.first + offset) {
            Ok(bits) if self.width == Ipv4Addr::BITS => Ipv4Addr::from_bits(bits).into(),
            _ => Ipv6Addr::from_bits(self.first + offset).into(),
        }
    }

    fn at(self, offset: u128) -> String {
        format!("{}/{}", self.address(offset), self.prefix)
    }
}

fn subnet(range: &Value, bits: &Value, number: &Value) -> Evaluated {
    let whole = Range::parse(range)?;
    let part = whole.narrowed(bits)?;
    let number = u128::try_from(number.to_integer()?).or(Err(NoValue::Unknown))?;
    require(number < whole.size() / part.size())?;
    Ok(Value::string(&part.at(number * part.size())))
}

fn subnets(range: &Value, bits: &[Value]) -> Evaluated {
    let whole = Range::parse(range)?;
    let (mut used, mut parts) = (0_u128, Vec::new());
    for bits in bits {
        let part = whole.narrowed(bits)?;
        let offset = used.next_multiple_of(part.size());
        sure(part.prefix > whole.prefix && offset < whole.size())?;
        used = offset + part.size();
        parts.push(part.at(offset));
    }
    Ok(Value::strings(parts))
}

fn host(range: &Value, number: &Value) -> Evaluated {
    let range = Range::parse(range)?;
    let number = number.to_number().and_then(|_| number.to_integer().or(Err(NoValue::Unknown)))?;
    let distance = u128::from(number.unsigned_abs());
    let offset = if number < 0 { range.size().checked_sub(distance) } else { Some(distance) };
    let offset = offset.filter(|&offset| offset < range.size()).ok_or(NoValue::Invalid)?;
    Ok(Value::string(&range.address(offset).to_string()))
}
