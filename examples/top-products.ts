// Finds the products with the most revenue, by a group-by and a top-k: warpstep run examples/top-products.ts
import { openDevice } from 'warpstep';
import { reduceByKey, selectTopK, sortPairs } from 'warpstep/algorithms';
import { createSeededRandom } from './random.js';

const device = openDevice();
const saleCount = device.kind === 'sim' ? 1000 : 1_000_000;
const random = createSeededRandom(1);
const soldProducts = Int32Array.from({ length: saleCount }, () => 1000 * random() * random());
const soldCents = Int32Array.from({ length: saleCount }, () => 5000 * random());

const [products, cents] = [device.array(soldProducts), device.array(soldCents)];
const [groupProducts, revenues] = [device.array(Int32Array, saleCount), device.array(Int32Array, saleCount)];
const groupCount = device.array(Int32Array, 1);
void sortPairs(products, cents);
void reduceByKey(products, cents, groupProducts, revenues, (a, b) => a + b, { outputCount: groupCount });
const top = await selectTopK(revenues, 5, { inputCount: groupCount });

const productOfGroup = await groupProducts.read();
const ranking = Array.from(top.indices, (group, rank) => [productOfGroup[group], top.values[rank]]);
for (const [product, revenue] of ranking) console.log(`product ${product}: ${(revenue / 100).toFixed(2)}`);

const totals = new Map<number, number>();
soldProducts.forEach((product, sale) => totals.set(product, (totals.get(product) ?? 0) + soldCents[sale]));
const expected = [...totals].sort((a, b) => b[1] - a[1] || a[0] - b[0]).slice(0, 5);
if (String(ranking) !== String(expected)) throw new Error(`Plain TypeScript gives ${String(expected)}.`);
console.log('Plain TypeScript gives the same ranking.');
