import { device } from '../helpers.js';
import { defineBusyStreamTests } from './busy-streams.js';

defineBusyStreamTests(device);
