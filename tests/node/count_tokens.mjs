// Prints how many o200k_base tokens stdin has.
import { readFileSync } from "node:fs";
import { getEncoding } from "js-tiktoken";

console.log(getEncoding("o200k_base").encode(readFileSync(0, "utf8")).length);
