// Writes the JSON Schema of countersign.yaml, which editors use to complete and check it.
import { writeFileSync } from 'node:fs';
import { z } from 'zod';
import { Config } from '../dist/domain/config/config.js';

/** A heading with nothing under it is null to YAML, and the configuration takes it as empty. */
const SECTIONS = ['roles', 'resources', 'rules', 'pools', 'notices'];

const schema = z.toJSONSchema(Config, { io: 'input', target: 'draft-7' });
for (const name of SECTIONS) schema.properties[name].type = [schema.properties[name].type, 'null'];
const whole = { ...schema, title: "Countersign's configuration", required: ['version'] };
writeFileSync('dist/countersign.schema.json', `${JSON.stringify(whole, null, 2)}\n`);
