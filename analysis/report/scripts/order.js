// The order of a list. It is a setting of the address: a column's id, after "-" if it descends.
import { setting } from "./address.js";

const collator = new Intl.Collator("en", { numeric: true }); // so that ch2 comes before ch10

export function sorting(key) {
  const value = setting(key);
  return value.startsWith("-") ? { id: value.slice(1), sign: -1 } : { id: value, sign: 1 };
}

// What has no value comes last either way. Equal values keep their order.
export function sorted(members, read, sign) {
  const compare = (x, y) => (typeof x === "string" && typeof y === "string" ? collator.compare(x, y) : (x > y) - (x < y));
  return members.map((member) => [read(member), member])
    .sort(([x], [y]) => (x === null) - (y === null) || sign * compare(x, y)).map(([, member]) => member);
}

export function direction(sign, isText) {
  if (isText) return sign < 0 ? "last to first" : "first to last";
  return sign < 0 ? "highest first" : "lowest first";
}
