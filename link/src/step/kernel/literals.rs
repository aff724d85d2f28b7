//! Moves a kernel's `f64` literals to constant memory.
//!
//! An instruction holds only the top half of one. For any other, NVIDIA's assembler issues two moves at each use, which
//! takes longer than a polynomial's own arithmetic. An operand in constant memory costs nothing.

const TABLE: &str = "warpline_literals";
/// Fewer stay in registers, and are not worth a miss in the constant cache.
const FEWEST: usize = 8;
/// Of the 8,192 that a module has room for.
const MOST: usize = 1024;

pub fn pool(ptx: String) -> String {
    let mut table = Vec::new();
    let pooled: String = ptx.split_inclusive('\n').map(|line| rewritten(line, &mut table)).collect();
    let declaration = format!(".address_size 64\n.const .align 8 .f64 {TABLE}[] = {{{}}};\n", table.join(", "));
    if (FEWEST..=MOST).contains(&table.len()) { pooled.replacen(".address_size 64\n", &declaration, 1) } else { ptx }
}

fn rewritten<'a>(line: &'a str, table: &mut Vec<&'a str>) -> String {
    let is_arithmetic = ["fma", "mul", "add", "sub"].iter().any(|name| line.starts_with(&format!("\t{name}.rn.f64 ")));
    let operands = line.split([' ', ',', ';', '\t']).filter(|_| is_arithmetic);
    let (mut loads, mut instruction) = (String::new(), line.trim().to_string());
    for (number, literal) in operands.filter(|word| word.starts_with("0d") && !word.ends_with("00000000")).enumerate() {
        let place = table.iter().position(|&known| known == literal).unwrap_or_else(|| {
            table.push(literal);
            table.len() - 1
        });
        loads += &format!(".reg .f64 literal{number}; ld.const.f64 literal{number}, [{TABLE}+{}]; ", 8 * place);
        instruction = instruction.replacen(literal, &format!("literal{number}"), 1);
    }
    if loads.is_empty() { line.into() } else { format!("\t{{ {loads}{instruction} }}\n") }
}

#[cfg(test)]
mod tests {
    fn module(literals: u64) -> String {
        let line = |number| format!("\tfma.rn.f64 \t%rd1, %rd2, 0d3FF0000000000000, 0d3FF000000000000{number};\n");
        format!(".address_size 64\n{}{}", line(1), (1..=literals).map(line).collect::<String>())
    }

    #[test]
    fn long_literals_are_pooled_once_if_there_are_many() {
        assert_eq!(super::pool(module(7)), module(7));
        let pooled = super::pool(module(8));
        assert_eq!(pooled.matches("0d3FF0000000000001").count(), 1);
        assert!(pooled.ends_with("[warpline_literals+56]; fma.rn.f64 \t%rd1, %rd2, 0d3FF0000000000000, literal0; }\n"));
    }
}
