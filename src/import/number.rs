//! Numbers as sites and spreadsheets write them: `1.05x`, `1,234.50x`, `1.234,50`, `12 637 700`.

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    #[error("is not a number")]
    Malformed,
    #[error("could have a decimal comma or a thousands separator; write it with two decimals")]
    Ambiguous,
}

/// The decimal mark that `cell` must be using, if it shows one.
pub fn detect_decimal_mark(cell: &str) -> Option<char> {
    match (normalize_digits(cell, '.'), normalize_digits(cell, ',')) {
        (Some(_), None) => Some('.'),
        (None, Some(_)) => Some(','),
        _ => None,
    }
}

/// `mark` is the decimal mark of the file's other cells, which disambiguates `1,234` and `1.234`.
pub fn parse_decimal(cell: &str, mark: Option<char>) -> Result<f64, NumberError> {
    // The common form needs no allocation.
    let is_digit = |c: char| c.is_ascii_digit();
    if mark != Some(',')
        && cell.starts_with(is_digit)
        && cell.ends_with(is_digit)
        && let Ok(number) = cell.parse::<f64>()
        && number.is_finite()
    {
        return Ok(number);
    }
    let (cell, exponent) = cell.split_once(['e', 'E']).unwrap_or((cell, "0"));
    let digits = match (normalize_digits(cell, '.'), normalize_digits(cell, ','), mark) {
        (Some(_), Some(_), None) if cell.contains(',') => return Err(NumberError::Ambiguous),
        (_, Some(digits), Some(',')) | (Some(digits), _, _) | (_, Some(digits), _) => digits,
        (None, None, _) => return Err(NumberError::Malformed),
    };
    let number = format!("{digits}e{}", exponent.trim()).parse().ok();
    number.filter(|number: &f64| number.is_finite()).ok_or(NumberError::Malformed)
}

/// A count such as a game's number, where three digits after a mark are always a group.
pub fn parse_integer(cell: &str) -> Option<u64> {
    let cell = cell.trim().trim_start_matches('#');
    if let Ok(plain) = cell.parse() {
        return Some(plain);
    }
    if let Some((mantissa, exponent)) = cell.split_once(['e', 'E']) {
        // A spreadsheet's `1.26E+07` has lost digits, and `1.2E+01` has not.
        let decimal_count = mantissa.split_once(['.', ',']).map_or(0, |(_, digits)| digits.len());
        let number = parse_decimal(cell, Some(if cell.contains(',') { ',' } else { '.' })).ok()?;
        let is_exact = exponent.parse().is_ok_and(|exponent: usize| exponent <= decimal_count);
        return (is_exact && number.fract() == 0.0 && number < 1e15).then_some(number as u64);
    }
    let readings = ['.', ','].into_iter().filter_map(|mark| {
        let digits = normalize_digits(cell, mark).filter(|_| !cell.contains(MULTIPLIER_SIGNS))?;
        let (whole, fraction) = digits.split_once('.')?;
        whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
    });
    readings.max()
}

const MULTIPLIER_SIGNS: [char; 3] = ['x', 'X', '×'];
const GROUP_MARKS: [char; 7] = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// `cell` as plain digits around a point, if it is a number whose decimal mark is `mark`.
fn normalize_digits(cell: &str, mark: char) -> Option<String> {
    let cell = cell.trim().trim_matches(MULTIPLIER_SIGNS).trim();
    let (whole, fraction) = cell.split_once(mark).unwrap_or((cell, "0"));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split(GROUP_MARKS);
    let first_group = groups.next()?;
    let can_be_grouped = first_group.len() <= 3 && !first_group.starts_with('0');
    let is_valid = groups.all(|group| can_be_grouped && group.len() == 3 && is_digits(group));
    (is_valid && is_digits(first_group) && is_digits(fraction))
        .then(|| whole.split(GROUP_MARKS).chain([".", fraction]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_spellings_of_a_number_parse_equally() {
        for cell in
            ["1234.5", "1,234.50x", "1.234,50 ×", " x1234,5", "1 234,50", "1'234.50X", "1,2345E+03"]
        {
            assert_eq!(parse_decimal(cell, None), Ok(1234.5), "{cell}");
        }
        for cell in ["12000", "12,000", "12.000", "#12 000", "12000.0", "1.2000E+04", "12.000,00"] {
            assert_eq!(parse_integer(cell), Some(12_000), "{cell}");
        }
    }

    #[test]
    fn ambiguous_and_malformed_numbers_are_errors() {
        assert_eq!(parse_decimal("1,234x", None), Err(NumberError::Ambiguous));
        assert_eq!(parse_decimal("1,234x", Some('.')), Ok(1234.0));
        assert_eq!(parse_decimal("1.234", Some(',')), Ok(1234.0));
        for cell in ["", "x", "-1", "1,23,4", "1.2.3", "NaN", "1e400", "12,34.5"] {
            assert_eq!(parse_decimal(cell, None), Err(NumberError::Malformed), "{cell}");
        }
        assert_eq!(
            [parse_integer("1.5"), parse_integer("2.00x"), parse_integer("1.26E+07")],
            [None; 3]
        );
    }
}
