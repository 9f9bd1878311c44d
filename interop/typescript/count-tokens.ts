// Prints how many tokens of the o200k_base encoding are on standard input.
import { text } from "node:stream/consumers";
import { getEncoding } from "js-tiktoken";

const tokens: number[] = getEncoding("o200k_base").encode(await text(process.stdin), "all");
process.stdout.write(`${String(tokens.length)}\n`);
