//! The currencies and measures that a number is compared with. Any other word after a number is only a word.

/// Each unit's name, then its other spellings. A text cannot put one of these on a bare number of a passage.
const STRICT_UNITS: &[&str] = &[
    "% percent pct",
    "$ usd dollar dollars dólar dólares dolares",
    "€ eur euro euros",
    "£ gbp pound pounds libra libras",
    "¥ jpy yen yenes 円",
    "₹ inr rupee rupees",
    "cad",
    "aud",
    "chf franc francs franco francos",
    "mxn ars cop clp peso pesos",
    "cny rmb yuan yuanes",
    "¢ cent cents céntimo céntimos centavo centavos",
];
/// A text may name one of these where a passage names none, but not change one for another.
const MEASURES: &[&str] = &[
    "ns nanosecond nanoseconds",
    "μs microsecond microseconds",
    "ms millisecond milliseconds milisegundo milisegundos",
    "s sec secs second seconds segundo segundos",
    "min mins minute minutes minuto minutos",
    "h hr hrs hour hours hora horas",
    "day days día días",
    "week weeks semana semanas",
    "month months mes meses",
    "year years yr yrs año años",
    "byte bytes",
    "kb kib kilobyte kilobytes",
    "mb mib megabyte megabytes",
    "gb gib gigabyte gigabytes",
    "tb tib terabyte terabytes",
    "cm centimetre centimetres centimeter centimeters centímetro centímetros",
    "metre metres meter meters metro metros",
    "km kilometre kilometres kilometer kilometers kilómetro kilómetros",
    "mi mile miles milla millas",
    "ft foot feet pies",
    "kg kilo kilos kilogram kilograms kilogramo kilogramos",
    "mg milligram milligrams miligramo miligramos",
    "mcg μg microgram micrograms",
    "lb lbs",
    "tonne tonnes ton tons tonelada toneladas",
    "mm millimetre millimetres millimeter millimeters milímetro milímetros",
    "inch inches pulgada pulgadas",
    "ml millilitre millilitres milliliter milliliters",
    "litre litres liter liters litro litros",
    "kbps",
    "mbps",
    "gbps",
    "hz",
    "khz",
    "mhz",
    "ghz",
    "kw",
    "mw",
    "gw",
    "kwh",
    "mwh",
    "gwh",
    "mph",
    "°c celsius",
    "°f fahrenheit",
    "gram grams gramo gramos",
];

#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub name: &'static str,
    pub is_strict: bool,
}

pub(super) fn unit(word: &str) -> Option<Unit> {
    static UNITS: std::sync::LazyLock<std::collections::HashMap<&str, Unit>> =
        std::sync::LazyLock::new(|| {
            let all = STRICT_UNITS.iter().map(|it| (it, true)).chain(MEASURES.iter().map(|it| (it, false)));
            let spellings = all.flat_map(|(spellings, is_strict)| {
                let name = spellings.split(' ').next().unwrap_or_default();
                spellings.split(' ').map(move |spelling| (spelling, Unit { name, is_strict }))
            });
            spellings.collect()
        });
    UNITS.get(word).copied()
}
