import { api, session } from "./api.js";

/** @typedef {{ value: string, label: string, children?: Option[] }} Option */

/**
 * Turns nested objects and lists of names into options.
 * @type {(names: object | string[]) => Option[]}
 */
export const tree = (names) =>
  Array.isArray(names)
    ? names.map((label) => ({ value: label, label }))
    : Object.entries(names).map(([label, children]) => ({ value: label, label, children: tree(children) }));

const CUSTOMERS = ["Ann Lee", "Anna Berg", "Annette Roy", "Bob Stone", "Carla Diaz"];

export const Delivery = {
  data: () => ({
    form: { name: "", customer: "", warehouse: undefined, region: undefined, date: "", time: "", shipping: "Standard", extras: [] },
    warehouses: Array.from({ length: 1000 }, (_, i) => ({ value: i + 1, label: `Warehouse ${i + 1}` })),
    regions: tree({ Europe: ["France", "Norway", "Spain"], Asia: ["India", "Japan"] }),
  }),
  methods: {
    api,
    /** @type {(query: string, show: (found: { value: string }[]) => void) => void} */
    suggest: (query, show) => show(tree(CUSTOMERS.filter((name) => name.toLowerCase().startsWith(query.toLowerCase())))),
  },
  template: `
    <h1>Book a delivery</h1>
    <el-form :model="form" label-width="auto">
      <el-form-item label="Reference"><el-input v-model="form.name" /></el-form-item>
      <el-form-item label="Customer"><el-autocomplete v-model="form.customer" :fetch-suggestions="suggest" /></el-form-item>
      <el-form-item label="Warehouse"><el-select-v2 v-model="form.warehouse" :options="warehouses" filterable /></el-form-item>
      <el-form-item label="Region"><el-tree-select v-model="form.region" :data="regions" /></el-form-item>
      <el-form-item label="Delivery date">
        <el-date-picker v-model="form.date" type="date" placeholder="Pick a day" value-format="YYYY-MM-DD" :default-value="new Date(2027, 2, 1)" />
      </el-form-item>
      <el-form-item label="Delivery time"><el-time-picker v-model="form.time" placeholder="Pick a time" format="HH:mm" value-format="HH:mm" /></el-form-item>
      <el-form-item label="Shipping">
        <el-radio-group v-model="form.shipping"><el-radio v-for="way in ['Standard', 'Express', 'Pickup']" :value="way">{{ way }}</el-radio></el-radio-group>
      </el-form-item>
      <el-form-item label="Extras">
        <el-checkbox-group v-model="form.extras"><el-checkbox v-for="extra in ['Gift wrap', 'Insurance', 'Assembly']" :label="extra" :value="extra" /></el-checkbox-group>
      </el-form-item>
      <el-button type="primary" @click="api('POST', 'deliveries', form, 'Delivery booked')">Book delivery</el-button>
    </el-form>`,
};

export const Review = {
  data: () => ({ form: { name: "", rating: 0, recommend: 5 } }),
  methods: { api },
  template: `
    <h1>Review a supplier</h1>
    <el-form :model="form" label-width="auto">
      <el-form-item label="Comment"><el-input v-model="form.name" type="textarea" /></el-form-item>
      <el-form-item label="Rating"><el-rate v-model="form.rating" /></el-form-item>
      <el-form-item label="Likely to recommend"><el-slider v-model="form.recommend" :max="10" show-stops /></el-form-item>
      <el-button type="primary" @click="api('POST', 'reviews', form, 'Review sent')">Send review</el-button>
    </el-form>`,
};

export const Documents = {
  data: () => ({ session, name: "" }),
  template: `
    <h1>Documents</h1>
    <el-form label-width="auto" @submit.prevent>
      <el-form-item label="Caption"><el-input v-model="name" /></el-form-item>
      <el-upload action="/api/documents" :data="{ name }" :headers="{ 'X-CSRF-Token': session.csrf }" :on-success="() => $message.success('Document uploaded')">
        <el-button type="primary">Click to upload</el-button>
      </el-upload>
    </el-form>`,
};

export const Role = {
  data: () => ({
    name: "",
    permissions: tree({ Catalogue: ["View products", "Edit products"], Orders: ["View orders", "Refund orders"], Reports: ["View reports", "Export reports"] }),
  }),
  methods: { api },
  template: `
    <h1>New role</h1>
    <el-form label-width="auto" @submit.prevent>
      <el-form-item label="Role name"><el-input v-model="name" /></el-form-item>
      <el-form-item label="Permissions"><el-tree ref="tree" :data="permissions" node-key="value" show-checkbox /></el-form-item>
      <el-button type="primary" @click="api('POST', 'roles', { name, permissions: $refs.tree.getCheckedKeys(true) }, 'Role created')">Create role</el-button>
    </el-form>`,
};

export const Store = {
  data: () => ({ tab: "general", form: { name: "", orderEmails: true, stockAlerts: false, sms: false } }),
  methods: { api },
  template: `
    <h1>New store</h1>
    <el-form :model="form" label-width="160" @submit.prevent>
      <el-tabs v-model="tab">
        <el-tab-pane label="General" name="general">
          <el-form-item label="Store name"><el-input v-model="form.name" /></el-form-item>
        </el-tab-pane>
        <el-tab-pane label="Notifications" name="notifications">
          <el-form-item label="Order emails"><el-switch v-model="form.orderEmails" /></el-form-item>
          <el-collapse style="margin-bottom: 12px">
            <el-collapse-item title="Advanced" name="advanced">
              <el-form-item label="Low stock alerts"><el-switch v-model="form.stockAlerts" /></el-form-item>
              <el-checkbox v-model="form.sms" label="Also send by SMS" />
            </el-collapse-item>
          </el-collapse>
        </el-tab-pane>
      </el-tabs>
      <el-button type="primary" @click="api('POST', 'stores', form, 'Store created')">Create store</el-button>
    </el-form>`,
};
