//! Reads a file that git has left with conflict marks.

/// The file as each side of the merge has it: ours, and then theirs. `None` if it has no marks.
///
/// Git has already merged the lines that lie outside the marks, so each side has those of both.
pub(super) fn sides(text: &str) -> Option<[String; 2]> {
    let (mut sides, mut takers) = ([String::new(), String::new()], [true, true]);
    let mut has_marks = false;
    for line in text.split_inclusive('\n') {
        takers = match line.get(..7) {
            Some("<<<<<<<") => [true, false],
            // What the two started from, under `merge.conflictStyle = diff3`.
            Some("|||||||") => [false, false],
            Some("=======") => [false, true],
            Some(">>>>>>>") => {
                has_marks = true;
                [true, true]
            }
            _ => {
                sides.iter_mut().zip(takers).filter(|it| it.1).for_each(|it| it.0.push_str(line));
                takers
            }
        };
    }
    has_marks.then_some(sides)
}
